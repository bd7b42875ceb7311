// A clustering job, from its start to its groups.

import { call } from "./api.js";
import { ignored, offerInputs, onDataset, setAside } from "./data.js";
import {
  action,
  bar,
  chart,
  download,
  fill,
  find,
  hint,
  make,
  notes,
  number,
  onSubmit,
  openReport,
  table,
  watch,
} from "./view.js";

const MOST_LISTED = 20;
const form = find("#clustering");
const panel = find("#clustered");
const { method, k, label } = form.elements;
let dataset;

onDataset((chosen) => {
  dataset = chosen;
  fill(
    label,
    new Option("None", ""),
    dataset.columns.map(({ name }) => new Option(name, name)),
  );
  offerInputs(form, dataset);
});

label.onchange = () => setAside(form, label.value);
method.onchange = () => (k.disabled = method.value === "density");

onSubmit(form, async () => {
  const queued = await call("clusterings", {
    dataset_id: dataset.id,
    name: dataset.name,
    method: method.value,
    k: k.value && !k.disabled ? k.valueAsNumber : "auto",
    label: label.value || null,
    ignore: ignored(form),
  });
  const path = `clusterings/${queued.id}`;
  const job = await watch(panel, "Clustering", path);
  if (job) show(path, job);
});

function show(path, { options, result }) {
  const rows = result.sizes.reduce((sum, size) => sum + size, result.noise);
  const row = (name, size) => [name, number(size), bar(size / rows)];
  const listed = result.sizes
    .slice(0, MOST_LISTED)
    .map((size, index) => row(String(index + 1), size));
  fill(
    panel,
    make("h2", {}, result.k === 1 ? "1 cluster" : `${number(result.k)} clusters`),
    notes(result.notes.filter((note) => !dataset.notes.includes(note))),
    table(
      ["Cluster", "Rows", "Share"],
      result.noise ? [...listed, row("None", result.noise)] : listed,
    ),
    result.k > MOST_LISTED && hint(`These are the ${MOST_LISTED} largest.`),
    make(
      "div",
      { className: "actions" },
      action("Open report", form, () => openReport(path)),
      action("Download rows", form, () => download(`${path}/labels?format=csv`, "clusters.csv")),
    ),
    options.method === "hierarchical"
      ? chart(`${path}/charts/dendrogram.svg`, "The tree of merges, coloured by cluster")
      : chart(`${path}/charts/scatter.svg`, "The rows in two dimensions, coloured by cluster"),
  );
}
