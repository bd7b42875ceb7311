// The application form, generated from a model's input schema.

import { call, curlLine } from "./api.js";
import { showDecision } from "./decision.js";
import { action, attempt, download, fill, find, make, onSubmit, openReport } from "./view.js";

const chooser = find("#choose-model");
const form = find("#application");
const panel = find("#decision");
const { listed, typed } = chooser.elements;
// The model's path under /v1, and a {feature, control, error} for each of its inputs.
let path, fields;

const option = ({ id, name, created_at }) => {
  const made = new Date(created_at).toLocaleString("en-GB", {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return new Option(`${name ?? id} · ${made}`, id);
};

/** `models` is null for a key that may only score: its user names the model instead. */
export async function offerModels(models) {
  const active = models?.filter((model) => model.status === "active") ?? [];
  find("#typed-model").hidden = Boolean(models);
  find("#listed-model").hidden = !active.length;
  find("#no-models").hidden = !models || active.length > 0;
  fill(listed, active.map(option));
  if (active.length) await listed.onchange();
}

export async function addModel(model) {
  find("#listed-model").hidden = false;
  find("#no-models").hidden = true;
  listed.add(option(model), 0);
  listed.value = model.id;
  await listed.onchange();
}

const modelActions = (id) => [
  action("Open report", chooser, () => openReport(`models/${id}`)),
  ...["JSON", "PMML", "SQL"].map((label) => {
    const format = label.toLowerCase();
    const save = () => download(`models/${id}/export?format=${format}`, `model-${id}.${format}`);
    return Object.assign(action(label, chooser, save), { ariaLabel: `Export ${label}` });
  }),
];

listed.onchange = () =>
  attempt(chooser, async () => {
    // The list may move on while a schema loads.
    for (let id; id !== listed.value;) {
      id = listed.value;
      fill(find("#model-actions"), modelActions(id));
      await open(id);
    }
  });

onSubmit(chooser, () => typed.value.trim() && open(typed.value.trim()));

async function open(model) {
  form.hidden = find("#curl").hidden = true;
  fill(panel);
  fill(find(".problem", form));
  path = `models/${encodeURIComponent(model)}`;
  const { features } = await call(`${path}/schema`);
  // A dropped number that has a range is still checked for absurd values.
  const asked = features.filter((feature) => feature.used || feature.low !== null);
  fields = asked.map((feature, index) => field(feature, `field-${index}`));
  fill(
    find(".fields", form),
    fields.map(({ element }) => element),
  );
  form.hidden = find("#curl").hidden = false;
  showCurl();
}

function field(feature, id) {
  const optional = feature.nullable || !feature.used;
  const control = feature.levels
    ? make(
        "select",
        {},
        new Option(optional ? "Not given" : "Choose…", ""),
        feature.levels.map((level) => new Option(level, level)),
      )
    : make("input", {
        autocomplete: "off",
        placeholder: optional ? "Not given" : "",
        inputMode: feature.low !== null && feature.low >= 0 ? "decimal" : "text",
      });
  Object.assign(control, { id, required: !optional });
  control.setAttribute("aria-describedby", `${id}-hint ${id}-error`);
  // Without thousands separators, as the field itself wants them.
  const short = (value) =>
    Math.abs(value) < 100 ? Number(value.toPrecision(3)) : Math.round(value);
  const range = feature.low !== null && `${short(feature.low)} to ${short(feature.high)}`;
  const error = make("small", { id: `${id}-error`, className: "error" });
  const label = make("label", { htmlFor: id }, feature.name);
  const element = make(
    "div",
    {},
    label,
    control,
    make("small", { id: `${id}-hint` }, range),
    error,
  );
  return { feature, control, error, element };
}

/** What is no plain number goes as text, for the service to refuse: "1,500" is never guessed at. */
function valueOf({ feature, control }) {
  if (feature.levels) return control.value || null;
  const text = control.value.trim();
  const isNumber =
    /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
  return isNumber ? Number(text) : text || null;
}

const body = () => ({
  features: Object.fromEntries(fields.map((each) => [each.feature.name, valueOf(each)])),
});

const showCurl = () => fill(find("#curl pre"), curlLine(`${path}/score`, body()));

function showErrors(errors) {
  for (const { feature, control, error } of fields) {
    const message = errors.find((fault) => fault.field === feature.name)?.message;
    fill(error, message);
    control.ariaInvalid = message ? "true" : null;
  }
  const first = find("[aria-invalid]", form);
  first?.focus();
  return Boolean(first);
}

form.oninput = () => {
  showCurl();
  panel.classList.add("stale");
};

onSubmit(form, async () => {
  const [asked, sent] = [fields, body()];
  try {
    const answer = await call(`${path}/score`, sent);
    if (asked !== fields) return;
    showErrors([]);
    showDecision(panel, answer);
    panel.classList.toggle("stale", JSON.stringify(sent) !== JSON.stringify(body()));
  } catch (problem) {
    fill(panel);
    if (!showErrors(problem.errors ?? [])) throw problem;
  }
});
