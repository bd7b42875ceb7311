// How a file is read, for an upload and for a file to score.

import { html } from "../core/html.js";
import { listIn, numberIn } from "../core/numbers.js";
import { Fields, Select, Text } from "./fields.js";
import { NumberField, wholeNumber } from "./number-fields.js";

const ENCODINGS = [
  ["windows-1250", "Central European (windows-1250)"],
  ["windows-1252", "Western European (windows-1252)"],
  ["windows-1251", "Cyrillic (windows-1251)"],
  ["windows-1253", "Greek (windows-1253)"],
  ["windows-1254", "Turkish (windows-1254)"],
  ["windows-1257", "Baltic (windows-1257)"],
  ["iso-8859-2", "Latin 2 (iso-8859-2)"],
  ["gb18030", "Simplified Chinese (gb18030)"],
  ["big5", "Traditional Chinese (big5)"],
  ["cp932", "Japanese (cp932)"],
  ["cp949", "Korean (cp949)"],
  ["utf-16-le", "UTF-16 (utf-16-le)"],
];
const SEPARATORS = [
  [",", "Comma"],
  [";", "Semicolon"],
  ["\t", "Tab"],
  ["|", "Bar"],
  [" ", "Space"],
];

/** `sheets` is known once a workbook has been read. A model settles the types of its `columns`. */
export const ReadOptions = ({ sheets, columns = true }) => html`
    <${Fields}>
      ${sheets?.length
        ? html`<${Select} name="read.sheet" blank="Automatic" choices=${sheets} />`
        : html`<${Text} name="read.sheet" placeholder="Automatic"
            hint="Its name, in a workbook" />`}
      <${Select} name="read.encoding" blank="Unicode (utf-8)" choices=${ENCODINGS} />
      <${NumberField} name="read.header_row" placeholder="Automatic" hint="0 if there is none"
        check=${wholeNumber} />
      <${NumberField} name="read.footer_rows" placeholder="Automatic" hint="Totals and notes"
        check=${wholeNumber} />
      <${Text} name="read.missing" placeholder="NA; NULL; ?" hint="With ; between them" />
      <${Select} name="read.separator" blank="Automatic" choices=${SEPARATORS} />
      <${Select} name="read.decimal" blank="Automatic"
        choices=${[[".", "Point: 12.5"], [",", "Comma: 12,5"]]} />
      <${Select} name="read.percent" blank="Automatic"
        choices=${[["points", "Points: 5% is 5"], ["fraction", "Fraction: 5% is 0.05"]]} />
      <${Select} name="read.day_first" blank="Automatic" choices=${["Yes", "No"]} />
      ${columns && html`
        <${Text} name="read.types" hint="Names, with ; between them" />
        <${Text} name="numbers" label="Number columns" hint="Names, with ; between them" />`}
    <//>
`;

/** The API's `read`, from a form's values. */
export function readOptions(values) {
  const given = (option) => values[`read.${option}`] || undefined;
  const typed = (names, type) => listIn(names).map((name) => [name, type]);
  return {
    sheet: given("sheet"),
    encoding: given("encoding"),
    separator: given("separator"),
    decimal: given("decimal"),
    percent: given("percent"),
    header_row: numberIn(given("header_row")),
    footer_rows: numberIn(given("footer_rows")),
    day_first: given("day_first") && given("day_first") === "Yes",
    missing: given("missing") && listIn(given("missing")),
    types: Object.fromEntries([
      ...typed(given("types"), "text"),
      ...typed(values.numbers, "number"),
    ]),
  };
}
