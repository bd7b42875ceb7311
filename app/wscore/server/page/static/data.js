// The dataset that training and clustering both work on.

import { call } from "./api.js";
import { attempt, fill, find, hint, make, number, table } from "./view.js";

const form = find("#data");
const { file, dataset: chooser } = form.elements;
const listeners = [];

/** Tell `listener` of each dataset that is chosen. */
export const onDataset = (listener) => listeners.push(listener);

const option = ({ id, name, row_count }) =>
  new Option(`${name ?? id} (${number(row_count)} rows)`, id);

export function offerDatasets(datasets) {
  fill(
    chooser,
    make("option", { value: "", disabled: true, selected: true }, "Choose…"),
    datasets.map(option),
  );
}

/** A checkbox for each column. */
export function offerInputs(within, dataset) {
  const box = ({ name, type, distinct }) => {
    // Text that differs in most rows is a name or an id.
    const checked =
      type === "number" || (distinct !== null && distinct <= Math.max(dataset.row_count / 2, 2));
    return make("label", {}, make("input", { type: "checkbox", value: name, checked }), name);
  };
  fill(find(".choices div", within), dataset.columns.map(box));
}

/** Take one column off the inputs, for it has another part to play. */
export function setAside(within, name) {
  for (const box of within.querySelectorAll(".choices input"))
    box.parentElement.hidden = box.value === name;
}

export const ignored = (within) =>
  [...within.querySelectorAll(".choices label:not([hidden]) input:not(:checked)")].map(
    (box) => box.value,
  );

function use(dataset) {
  const names = dataset.columns.map((column) => column.name);
  const rows = dataset.preview
    .slice(0, 4)
    .map((row) => names.map((name) => String(row[name] ?? "")));
  fill(
    find("#preview"),
    make(
      "div",
      { className: "scroll", tabIndex: 0, role: "group", ariaLabel: "First rows" },
      table(names, rows),
    ),
    hint(
      `${number(dataset.row_count)} rows and ${number(names.length)} columns. ${dataset.notes.join(" ")}`,
    ),
  );
  chooser.value = dataset.id;
  for (const listener of listeners) listener(dataset);
  for (const fields of document.querySelectorAll(".needs-data")) fields.disabled = false;
}

/** Until it has loaded, nothing may be trained on the dataset that was there before. */
function load(fetchDataset) {
  return attempt(form, async () => {
    const fields = [file, chooser, ...document.querySelectorAll(".needs-data")];
    for (const field of fields) field.disabled = true;
    fill(find("#preview"), hint("Reading…"));
    try {
      use(await fetchDataset());
    } catch (problem) {
      fill(find("#preview"));
      chooser.value = "";
      throw problem;
    } finally {
      file.disabled = chooser.disabled = false;
      file.value = "";
    }
  });
}

chooser.onchange = () => load(() => call(`datasets/${chooser.value}`));

file.onchange = () =>
  file.files.length &&
  load(async () => {
    const body = new FormData();
    body.set("file", file.files[0]);
    const dataset = await call("datasets", body);
    chooser.add(option(dataset), 1);
    return dataset;
  });
