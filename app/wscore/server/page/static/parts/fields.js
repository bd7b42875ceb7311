// The controls of a `Form`. Each is given a `name`; an option of the API needs no `label`.

import { html, useContext, useId } from "../core/html.js";
import { LABELS } from "../core/words.js";
import { Message } from "./feedback.js";
import { FormState } from "./form.js";

export const Fields = ({ children }) => html`<div class="fields">${children}</div>`;

/** Controls that make up one option. */
export const Group = ({ name, label = LABELS.get(name), hint, children, ...attributes }) => html`
  <fieldset class="group" data-name=${name} ...${attributes}>
    <legend>${label}</legend>
    ${hint && html`<small>${hint}</small>`} ${children}
  </fieldset>`;

/** A label, a control and what is said beside it. `fault` keeps the form from being sent. */
export function Field({
  name,
  label = LABELS.get(name),
  errorName = name,
  required,
  fault,
  hint,
  note,
  children,
}) {
  const form = useContext(FormState);
  const id = useId();
  const value = form.values[name] ?? "";
  const unfinished = fault || (required && !`${value}`.trim() && "Fill this in.");
  const faults = form.sent?.[name] === form.values[name] ? form.problem?.errors : [];
  const refusal = faults?.find(({ field }) => field === errorName)?.message;
  const error = refusal || (form.tried && unfinished);
  const control = children({
    id,
    value,
    required,
    onInput: ({ target }) => form.update({ [name]: target.value }),
    "aria-describedby": `${id}-about`,
    "aria-invalid": error ? "true" : null,
    "data-name": name,
    "data-unfinished": unfinished ? "" : null,
    "data-refused": refusal ? "" : null,
  });
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${control}
      <div id="${id}-about" aria-live="polite">
        ${error && html`<small class="error"><${Message} text=${error} /></small>`} ${note}
        ${hint && html`<small class="usual">${hint}</small>`}
      </div>
    </div>`;
}

export function Text({ type = "text", placeholder, suggestions, ...field }) {
  const list = useId();
  return html`
    <${Field} ...${field}>
      ${(control) => html`
        <input ...${control} type=${type} placeholder=${placeholder} autocomplete="off"
          spellcheck=${false} list=${suggestions && list} />
        ${suggestions && html`
          <datalist id=${list}><${Options} choices=${suggestions} /></datalist>`}`}
    <//>`;
}

/** `choices` holds values, or [value, label] pairs. `blank` is the label of no choice. */
export const Options = ({ choices, blank }) => [
  blank && html`<option value="">${blank}</option>`,
  choices.map((choice) => {
    const [value, label = value] = [choice].flat();
    return html`<option value=${value}>${label}</option>`;
  }),
];

export const Select = ({ choices, blank, ...field }) => html`
  <${Field} ...${field}>
    ${(control) => html`
      <select ...${control}><${Options} choices=${choices} blank=${blank} /></select>`}
  <//>`;

export function FileField(field) {
  const form = useContext(FormState);
  const onInput = ({ target }) => form.update({ [field.name]: target.files[0] });
  return html`
    <${Field} ...${field}>
      ${(control) => html`
        <input ...${control} type="file" value=${undefined} onInput=${onInput} />`}
    <//>`;
}
