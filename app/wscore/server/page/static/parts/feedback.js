// Waiting, failing and trying again, shown the same way everywhere.

import { remove } from "../core/api.js";
import { html, useLayoutEffect, useState } from "../core/html.js";
import { useAction } from "../core/requests.js";
import { LABELS, pieces } from "../core/words.js";
import { Button } from "./layout.js";

/** Put the cursor in a control, opening any fold that hides it. */
export function reveal(element) {
  const fold = element.closest("details");
  if (fold) fold.open = true;
  (element.querySelector("input, select") ?? element).focus();
}

function OptionName({ option }) {
  const control = () => document.querySelector(`[data-name="${option}"]`);
  const [isOnScreen, setOnScreen] = useState(false);
  useLayoutEffect(() => setOnScreen(Boolean(control())));
  const label = LABELS.get(option);
  if (!label) return option.replaceAll("_", " ");
  if (!isOnScreen) return `“${label}”`;
  return html`<${Button} class="link" onClick=${() => reveal(control())}>${label}<//>`;
}

/** A message of the service's, with each option that it names as a link to that control. */
export const Message = ({ text }) =>
  pieces(text).map((piece, index) => (index % 2 ? html`<${OptionName} option=${piece} />` : piece));

export const Notes = ({ texts }) =>
  texts.length > 0 &&
  html`<ul class="notes">${texts.map((text) => html`<li><${Message} text=${text} /></li>`)}</ul>`;

export const Alert = ({ problem, children }) =>
  problem &&
  html`
    <p class="problem" role="alert">
      <${Message} text=${problem.message ?? problem.detail} /> ${children}
    </p>`;

/** Shows what `useLoad` gave: `children` is a function of the data. */
export function Loaded({ from, waiting = "Loading…", children }) {
  if (from.problem) {
    const retry = html`<${Button} class="link" onClick=${from.reload}>Try again<//>`;
    return html`<${Alert} problem=${from.problem}>${from.problem.transient && retry}<//>`;
  }
  return from.data ? children(from.data) : html`<p class="waiting" role="status">${waiting}</p>`;
}

/** A button that shows when its action is busy, and offers a way out of a long wait. */
export const BusyButton = ({ action, children, ...attributes }) => html`
  <button ...${attributes} aria-disabled=${action.busy ? "true" : null}>${children}</button>
  ${action.busy && html`
    <${Button} class="link after-a-while" onClick=${action.stop}>Stop waiting<//>`}`;

/** A button that does `work`, after asking the question `confirm` if there is one. */
export function Action({ work, confirm, look = "quiet", children }) {
  const action = useAction(work);
  const onClick = () => !action.busy && (!confirm || window.confirm(confirm)) && action.run();
  return html`
    <${BusyButton} action=${action} type="button" class=${look}
      onClick=${onClick}>
      ${children}
    <//>
    <${Alert} problem=${action.problem} />`;
}

export const Delete = ({ target, confirm, onDeleted, children = "Delete" }) => html`
  <${Action} look="quiet danger" confirm=${confirm}
    work=${(options) => remove(target, options).then(onDeleted)}>${children}<//>`;
