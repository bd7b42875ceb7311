// Numbers as people type them. What could mean two things is asked about, never guessed.

const CURRENCY = /^(\p{Sc}|zł|PLN|EUR|USD|GBP|CHF)\s*|\s*(\p{Sc}|zł|PLN|EUR|USD|GBP|CHF)$/iu;
const SCIENTIFIC = /^\d+(\.\d+)?e[-+]?\d+$/i;
// The whole part, plain or in groups of three, and then any decimals.
const SPELLINGS = [
  /^(\d*)(?:[.,](\d*))?$/,
  /^([1-9]\d{0,2}(?:[\s'’]\d{3})+)(?:[.,](\d*))?$/,
  /^([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?$/,
  /^([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d*))?$/,
];

function unsignedReadings(text) {
  if (SCIENTIFIC.test(text)) return [Number(text)];
  if (!/\d/.test(text)) return [];
  return SPELLINGS.map((spelling) => spelling.exec(text))
    .filter(Boolean)
    .map(([, whole, decimals]) => Number(`${whole.replace(/\D/g, "")}.${decimals || 0}`));
}

/** Move the decimal point, without the rounding error of a division. */
const fromPercent = (value) => Number((value / 100).toPrecision(15));

/**
 * Every number that `text` could mean, largest first: none, one, or two, as for "45.000".
 * `percent` says whether 30% is 30 ("points") or 0.3 ("fraction"); without it, it could be either.
 */
export function readings(text, percent) {
  const [, sign, rest, percentSign] = /^([-−+]?)\s*(.*?)\s*(%?)$/s.exec(text.trim());
  let values = unsignedReadings(rest.replace(CURRENCY, ""));
  if (percentSign && percent !== "points") {
    values = [...(percent ? [] : values), ...values.map(fromPercent)];
  }
  return [...new Set(values)]
    .filter(Number.isFinite)
    .sort((a, b) => b - a)
    .map((value) => (sign && sign !== "+" ? -value : value));
}

/** The one number that `text` means, or else undefined. */
export function numberIn(text = "", percent) {
  const values = readings(text, percent);
  return values.length === 1 ? values[0] : undefined;
}

/** A typed percentage as a share of 1, or else undefined. */
export function shareIn(text) {
  const value = numberIn(text, "points");
  return value === undefined ? value : fromPercent(value);
}

/** A spelling of `value` that has only one reading: 45.125 becomes "45.1250". */
export const spelling = (value) => (readings(`${value}`).length > 1 ? `${value}0` : `${value}`);

/** The items of a typed list. Commas cannot part them, since they may be decimal marks. */
export const listIn = (text = "") =>
  text
    .split(";")
    .map((item) => item.trim())
    .filter(Boolean);
