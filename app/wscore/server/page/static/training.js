// Training as a job, and what came of it.

import { call } from "./api.js";
import { ignored, offerInputs, onDataset, setAside } from "./data.js";
import { addModel } from "./scoring.js";
import {
  action,
  chart,
  fill,
  find,
  make,
  notes,
  number,
  onSubmit,
  openReport,
  percent,
  tiles,
  watch,
} from "./view.js";

const form = find("#training");
const panel = find("#trained");
const { target, bad_class: badClass, method, name } = form.elements;
let dataset;

onDataset((chosen) => {
  dataset = chosen;
  const targets = dataset.columns.filter(({ distinct }) => distinct >= 2 && distinct <= 100);
  fill(
    target,
    new Option("Choose…", ""),
    targets.map((column) => new Option(column.name, column.name)),
  );
  offerInputs(form, dataset);
  target.onchange();
});

target.onchange = () => {
  const labels = Object.keys(
    dataset.columns.find((column) => column.name === target.value)?.levels ?? {},
  );
  badClass.disabled = labels.length !== 2;
  const choices = badClass.disabled ? [] : labels.map((label) => new Option(label, label));
  fill(badClass, new Option("None: just classify", ""), choices);
  setAside(form, target.value);
};

onSubmit(form, async () => {
  const options = {
    dataset_id: dataset.id,
    target: target.value,
    bad_class: badClass.value || null,
    method: method.value,
    name: name.value.trim() || dataset.name,
    ignore: ignored(form),
  };
  const queued = await call("models", options, { Prefer: "respond-async" });
  const job = await watch(panel, "Training", `jobs/${queued.id}`);
  if (job) await show(await call(`models/${job.result.model_id}`));
});

async function show(model) {
  const { auc, k_fold_error_rate: errorRate } = model.validation;
  await addModel(model);
  fill(
    panel,
    make("h2", {}, model.name ?? "Trained"),
    tiles(
      ["Rows", number(model.training.rows)],
      ["Cross-validated errors", errorRate !== null && percent(errorRate)],
      ["AUC", auc?.toFixed(3)],
    ),
    make(
      "div",
      { className: "actions" },
      make("a", { href: "#score", className: "button" }, "Score an application"),
      action("Open report", form, () => openReport(`models/${model.id}`)),
    ),
    chart(`models/${model.id}/charts/importance.svg`, "How much each input adds to the model"),
    model.notes.length > 0 &&
      make(
        "details",
        {},
        make("summary", {}, "What was dropped, filled or merged"),
        notes(model.notes),
      ),
  );
}
