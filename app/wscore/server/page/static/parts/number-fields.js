// Controls that take numbers as people type them.

import { exact } from "../core/format.js";
import { html, useContext } from "../core/html.js";
import { listIn, numberIn, readings, spelling } from "../core/numbers.js";
import { reveal } from "./feedback.js";
import { Field, Text } from "./fields.js";
import { FormState } from "./form.js";
import { Button } from "./layout.js";

/**
 * Takes a number as people type it, and says how it was read. `check(value)` may return a fault,
 * and `warn(value)` a warning, which does not stop the form.
 */
export function NumberField({ percent, placeholder, check, warn, ...field }) {
  const form = useContext(FormState);
  const text = (form.values[field.name] ?? "").trim();
  const values = readings(text, percent);
  const [value] = values;
  let fault = text && "Type a number, such as 1200 or 12.5.";
  let note;
  if (values.length > 1) {
    const choose = (meant) => (event) => {
      reveal(event.target.closest(".field"));
      form.update({ [field.name]: spelling(meant) });
    };
    fault = "This could mean two numbers.";
    note = html`<small class="question">Which is it? ${values.map(
      (meant) => html`<${Button} onClick=${choose(meant)}>${exact(meant)}<//>`,
    )}</small>`;
  } else if (values.length === 1) {
    const warning = warn?.(value);
    fault = check?.(value);
    note = html`
      ${exact(value) !== text.replaceAll(" ", "\u00a0") && html`
        <small class="read">Read as ${exact(value)} </small>`}
      ${warning && html`<small class="warning">${warning} </small>`}`;
  }
  return html`
    <${Field} ...${field} fault=${fault} note=${note}>
      ${(control) => html`<input ...${control} placeholder=${placeholder} autocomplete="off" />`}
    <//>`;
}

/** Numbers with semicolons between them. */
export function NumberList(field) {
  const items = listIn(useContext(FormState).values[field.name]);
  const unclear = items.find((text) => numberIn(text) === undefined);
  const meanings = readings(unclear ?? "")
    .map(spelling)
    .join(" or ");
  const fault =
    unclear && (meanings ? `For ${unclear}, type ${meanings}.` : `${unclear} is not one number.`);
  const read = !unclear && items.map((text) => exact(numberIn(text))).join("; ");
  const note =
    read && read !== items.join("; ") && html`<small class="read">Read as ${read} </small>`;
  return html`<${Text} ...${field} fault=${fault} note=${note} />`;
}

export const wholeNumber = (value) =>
  !(Number.isInteger(value) && value >= 0) && "Type a whole number.";

/** A number from 0 to 100, with or without its % sign. `shareIn` reads it. */
export function PercentField({ check, ...field }) {
  const inRange = (value) => (value >= 0 && value <= 100 ? check?.(value) : "Type 0 to 100.");
  return html`<${NumberField} ...${field} percent="points" check=${inRange} />`;
}
