// Checkboxes and radio buttons for a `Form`.

import { html, useContext, useId } from "../core/html.js";
import { LABELS } from "../core/words.js";
import { Group } from "./fields.js";
import { FormState } from "./form.js";

export function Checkbox({ name, label = LABELS.get(name) }) {
  const form = useContext(FormState);
  const onChange = ({ target }) => form.update({ [name]: target.checked });
  return html`
    <label class="choice">
      <input type="checkbox" data-name=${name} checked=${Boolean(form.values[name])}
        onChange=${onChange} />
      ${label}
    </label>`;
}

/** Any number of `choices`, which are [value, remark] pairs. The form holds the list of values. */
export function Checkboxes({ choices, ...group }) {
  const form = useContext(FormState);
  const ticked = form.values[group.name] ?? [];
  const toggle = (value) => () =>
    form.update({
      [group.name]: ticked.includes(value)
        ? ticked.filter((other) => other !== value)
        : [...ticked, value],
    });
  return html`
    <${Group} ...${group}>
      <div class="choices">
        ${choices.map(([value, remark]) => html`
          <label class="choice" key=${value}>
            <input type="checkbox" checked=${ticked.includes(value)} onChange=${toggle(value)} />
            ${value} ${remark && html`<small>${remark}</small>`}
          </label>`)}
      </div>
    <//>`;
}

/** One of `choices`, which are [value, label, remark]. Nothing is chosen for the user. */
export function Radios({ choices, children, ...group }) {
  const form = useContext(FormState);
  const id = useId();
  const chosen = form.values[group.name];
  const unfinished = chosen === undefined;
  return html`
    <${Group} ...${group} data-unfinished=${unfinished ? "" : null}>
      <div class="choices">
        ${choices.map(([value, label, remark]) => html`
          <label class="choice">
            <input type="radio" name=${id} checked=${chosen === value}
              onChange=${() => form.update({ [group.name]: value })} />
            ${label} ${remark && html`<small>${remark}</small>`}
          </label>`)}
      </div>
      ${unfinished && form.tried && html`<small class="error">Choose one.</small>`} ${children}
    <//>`;
}
