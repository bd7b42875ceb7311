// Figures and names as they are shown.

// A space parts thousands, because a comma or a point would be a decimal mark to some readers.
const spaced = (value, options) => value.toLocaleString("en", options).replaceAll(",", "\u00a0");

/** Every digit. */
export const exact = (value) => spaced(value, { maximumSignificantDigits: 17 });

/** `digits` digits at most, but a whole number is never rounded. */
export function number(value, digits = 6) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  const large = size >= 10 ** (digits - 1);
  return spaced(value, large ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

/** Each of these gives null for a figure that is absent. */
export const fixed = (value, decimals) =>
  value?.toFixed(decimals).replace(/^-(?=[0.]+$)/, "") ?? null;
export const percent = (share) => (typeof share === "number" ? `${fixed(100 * share, 1)}%` : null);

export const count = (many, noun) => `${number(many)} ${noun}${many === 1 ? "" : "s"}`;

export const time = (iso) =>
  new Date(iso)
    .toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" })
    .replaceAll(/(?<!,) /g, "\u00a0");

/** An id starts with its time, so its end is what tells two apart. */
export const shortId = (id) => `#${id.slice(-6)}`;

/** A model, dataset or clustering. Several may have one name. */
export const title = ({ name, id }) => `${name ?? "Unnamed"} ${shortId(id)}`;

export const withoutExtension = (filename) => filename?.replace(/\.[a-z]\w*$/i, "");

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A field as the service names it in reasons. */
export const fieldLabel = ({ label, name }) => label ?? capital(name.replaceAll("_", " ").trim());
