// #/train/DATASET/JOB: from a dataset to a model.

import { go } from "../core/address.js";
import { AS_JOB, post } from "../core/api.js";
import { count, percent, title, withoutExtension } from "../core/format.js";
import { html } from "../core/html.js";
import { TrainingJob, useTraining } from "../models/training-job.js";
import { Checkboxes, Radios } from "../parts/choices.js";
import { Fields, Select, Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Heading } from "../parts/layout.js";
import { DatasetChooser, inputChoices, inputOptions, usualInputs } from "./datasets.js";
import { LendingOptions, MethodOptions, trainingOptions } from "./training-options.js";

const MOST_CLASSES = 100;
// By dataset, so that the next model of the same data starts from the options of the last.
const lastSent = new Map();

function BadClass({ name, classes, chosen }) {
  const rows = classes[0][1] + classes[1][1];
  const choices = classes.map(([label, many]) => [
    label,
    label,
    `${count(many, "row")}, ${percent(many / rows)}`,
  ]);
  const isCommoner = classes.some(([label, many]) => label === chosen && many > rows / 2);
  return html`
    <${Radios} name=${name} label="Class that defaults"
      choices=${[...choices, [null, "Neither", "only classify"]]}>
      ${isCommoner && html`
        <small class="warning" role="status">
          Most rows are “${chosen}”. Loans that default are usually the rarer class.
        </small>`}
    <//>`;
}

function TrainingForm({ dataset, jobId }) {
  const training = useTraining(jobId);
  const savedWeights = dataset.columns.find((column) => column.is_weight)?.name;
  const initial = { features: usualInputs(dataset), weights: savedWeights };
  const form = useForm(lastSent.get(dataset.id) ?? initial, async (values, options) => {
    lastSent.set(dataset.id, values);
    const body = {
      dataset_id: dataset.id,
      name: values.name?.trim() || withoutExtension(dataset.name),
      target: values.target,
      ...inputOptions(inputs, values.features),
      ...trainingOptions(values, setup),
    };
    go("train", dataset.id, (await post("models", body, { ...options, headers: AS_JOB })).id);
  });
  const { target, weights, holdout } = form.values;
  const targets = dataset.columns.filter(
    ({ distinct }) => distinct >= 2 && distinct <= MOST_CLASSES,
  );
  const classes = Object.entries(targets.find(({ name }) => name === target)?.levels ?? {}).sort(
    (a, b) => a[1] - b[1],
  );
  // Each target has an answer of its own, so that none carries over to the next.
  const badClassName = `bad_class of ${target}`;
  const badClass = form.values[badClassName] ?? null;
  const isLending = badClass !== null;
  const protectedNames = isLending
    ? (form.values.protected ?? []).filter((name) => name !== target)
    : [];
  const inputs = inputChoices(dataset, [target, weights, isLending && holdout, ...protectedNames]);
  const setup = {
    dataset,
    target,
    classes: classes.map(([label]) => label),
    badClass,
    protectedNames,
    inputs,
  };

  return html`
    <${Card} title="Train on ${title(dataset)}">
      <${Form} form=${form} label="Training" submit="Train" disabled=${training.running}
        footer=${html`<${TrainingJob} job=${training} />`}>
        <${Fields}>
          <${Select} name="target" required blank="Choose…"
            choices=${targets.map(({ name }) => name)} />
          <${Text} name="name" label="Name" placeholder=${withoutExtension(dataset.name)} />
        <//>
        ${classes.length === 2 && html`
          <${BadClass} name=${badClassName} classes=${classes} chosen=${badClass} />`}
        <${Checkboxes} name="features" choices=${inputs} />
        ${isLending && html`<${LendingOptions} ...${setup} values=${form.values} />`}
        <${MethodOptions} ...${setup} values=${form.values} />
      <//>
    <//>`;
}

export const TrainScreen = ({ parts: [id, jobId] }) => html`
  <${Heading} title="Train a model" />
  <${DatasetChooser} screen="train" id=${id}>
    ${(dataset) => html`<${TrainingForm} key=${dataset.id} dataset=${dataset} jobId=${jobId} />`}
  <//>`;
