// Pieces that only lay things out.

import { link } from "../core/address.js";
import { percent } from "../core/format.js";
import { html } from "../core/html.js";

export const Button = (attributes) => html`<button type="button" class="quiet" ...${attributes} />`;

export const Hint = ({ children }) => html`<p class="hint">${children}</p>`;

export const Empty = ({ children }) => html`<p class="empty">${children}</p>`;

export const Card = ({ title, children }) =>
  html`
    <section class="card" aria-label=${title}>
      ${title && html`<h2>${title}</h2>`}
      ${children}
    </section>`;

export const Fold = ({ title, children }) =>
  html`<details><summary>${title}</summary><div>${children}</div></details>`;

/** The top of a screen. Its children are the actions. */
export const Heading = ({ title, about, children }) => html`
  <div class="heading">
    <div><h1>${title}</h1>${about && html`<${Hint}>${about}<//>`}</div>
    <div class="actions">${children}</div>
  </div>`;

/** Links to the parts of a screen, from [part, label] pairs. */
export const Tabs = ({ label, base, tabs, current }) => html`
  <nav class="tabs" aria-label=${label}>
    ${tabs.map(([part, text]) => html`
      <a href=${link(...base, part)} aria-current=${part === current ? "page" : null}>
        ${text}
      </a>`)}
  </nav>`;

/** Headline figures, from an object of labels and values. One with no value is left out. */
export const Tiles = ({ figures }) => html`
  <dl class="tiles">
    ${Object.entries(figures).map(([label, value]) => value && html`
      <div><dt>${label}</dt><dd>${value}</dd></div>`)}
  </dl>`;

/** `figures` is the position of the first column of figures, which are set to the right. */
export function Table({ label, headings, rows, figures = headings.length }) {
  const align = (column) => (column >= figures ? "figure" : null);
  return html`
    <div class="scroll" tabindex="0" role="group" aria-label=${label}>
      <table>
        <thead>
          <tr>${headings.map((text, at) => html`<th class=${align(at)}>${text}</th>`)}</tr>
        </thead>
        <tbody>
          ${rows.map((cells) => html`
            <tr>${cells.map((cell, at) => html`<td class=${align(at)}>${cell}</td>`)}</tr>`)}
        </tbody>
      </table>
    </div>`;
}

export const Bar = ({ share, most = 1 }) =>
  html`
    <span class="bar"><meter value=${share / most} aria-hidden="true" />${percent(share)}</span>`;

export const Badge = ({ tone = "", children }) =>
  html`<span class="badge ${tone}">${children}</span>`;
