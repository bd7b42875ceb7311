// The pieces that every step builds with. Strings always become text nodes, never markup.

import { blobUrl, call, follow } from "./api.js";

export const find = (selector, within = document) => within.querySelector(selector);

/** Replace an element's content. Children that are false, null or undefined are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child || child === ""));
  return element;
}

export const make = (tag, properties, ...children) =>
  fill(Object.assign(document.createElement(tag), properties), ...children);

/** Six digits at most, but a whole number is never rounded. */
export const number = (value) =>
  Math.abs(value) >= 1e15 || (value && Math.abs(value) < 1e-4)
    ? value.toExponential(2)
    : value.toLocaleString(
        "en",
        Math.abs(value) < 1e5 ? { maximumSignificantDigits: 6 } : { maximumFractionDigits: 0 },
      );

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const hint = (...children) => make("p", { className: "hint" }, ...children);

export const notes = (texts) =>
  texts.length > 0 &&
  make(
    "ul",
    { className: "notes" },
    texts.map((text) => make("li", {}, text)),
  );

/** Headline figures, from [label, value] pairs. A pair with no value is left out. */
export function tiles(...pairs) {
  const tile = ([label, value]) =>
    value && make("div", {}, make("dt", {}, label), make("dd", {}, value));
  return make("dl", { className: "tiles" }, pairs.map(tile));
}

export function table(headings, rows) {
  const head = make(
    "tr",
    {},
    headings.map((text) => make("th", { scope: "col" }, text)),
  );
  const body = rows.map((cells) =>
    make(
      "tr",
      {},
      cells.map((cell) => make("td", {}, cell)),
    ),
  );
  return make("table", {}, make("thead", {}, head), make("tbody", {}, body));
}

export const bar = (share) =>
  make(
    "span",
    { className: "bar" },
    make("meter", { value: share, ariaHidden: "true" }),
    percent(share),
  );

/** Run a form's work: it takes no second submission meanwhile, and shows any problem. */
export async function attempt(form, work) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  fill(find(".problem", form));
  try {
    await work();
  } catch (problem) {
    fill(find(".problem", form), problem.message);
  } finally {
    form.ariaBusy = null;
  }
}

export function onSubmit(form, work) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, work);
  });
}

/** A button whose problems show in `form`. */
export const action = (label, form, work) =>
  make("button", { type: "button", className: "quiet", onclick: () => attempt(form, work) }, label);

export async function openReport(path) {
  // Opened before the wait, since browsers allow a new tab only straight after a click.
  const tab = window.open();
  if (!tab) throw new Error("Allow this page to open a tab, then try again.");
  tab.opener = null;
  tab.document.body.textContent = "Drawing the report…";
  try {
    tab.location = await blobUrl(`${path}/report`);
  } catch (problem) {
    tab.close();
    throw problem;
  }
}

export async function download(path, filename) {
  make("a", { href: await blobUrl(path), download: filename }).click();
}

/** Show a job's progress in `panel` until it ends. Null if it was cancelled. */
export async function watch(panel, title, path) {
  const progress = make("progress", { ariaLabel: title, value: 0 });
  const status = hint("Queued");
  // A failure to cancel shows as the job carrying on.
  const onclick = () => call(`${path}/cancel`, {}).catch(() => {});
  fill(
    panel,
    make("h2", {}, title),
    progress,
    status,
    make("button", { className: "quiet", onclick }, "Cancel"),
  );
  try {
    const job = await follow(path, (running) => {
      if (running.status !== "running") return;
      progress.value = running.progress;
      fill(status, `${Math.round(100 * running.progress)}% done`);
    });
    fill(panel, hint(job.status === "cancelled" ? "Cancelled." : "Done."));
    return job.status === "cancelled" ? null : job;
  } catch (problem) {
    fill(panel);
    throw problem;
  }
}

/** Add a chart when it has been drawn. In an image, an SVG can run nothing. */
export function chart(path, alt) {
  const figure = make("figure", {}, hint("Drawing the chart…"));
  const onload = ({ target }) => URL.revokeObjectURL(target.src);
  blobUrl(path).then(
    (src) => fill(figure, make("img", { src, alt, onload })),
    (problem) => fill(figure, hint(problem.message)),
  );
  return figure;
}
