// Each field's bins with their evidence, and retraining with corrections to them.

import { go } from "../core/address.js";
import { AS_JOB, post } from "../core/api.js";
import { fieldLabel, fixed, number } from "../core/format.js";
import { html, useState } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Loaded } from "../parts/feedback.js";
import { Form, useForm } from "../parts/form.js";
import { Bar, Button, Card, Table } from "../parts/layout.js";
import { Corrections, correctedOptions, presentValues } from "./corrections.js";
import { TrainingJob, useTraining } from "./training-job.js";

const signed = (points) => `${points >= 0.05 ? "+" : ""}${fixed(points, 1)}`;
const pointsOf = ({ points, per_unit: slope, at }) =>
  slope
    ? `${signed(points)} at ${number(at)}, and ${number(slope, 3)} for each 1 more`
    : signed(points);

function Bins({ label, rows }) {
  if (!rows.some((row) => row.count)) {
    return html`
      <${Table} label=${label} headings=${["Bin", "Points"]} figures=${1}
        rows=${rows.map((row) => [row.bin, pointsOf(row)])} />`;
  }
  const most = Math.max(...rows.map((row) => row.bad_rate ?? 0)) || 1;
  return html`
    <${Table} label=${label} figures=${1}
      headings=${["Bin", "Points", "Bad rate", "Rows", "Weight of evidence"]}
      rows=${rows.map((row) => [
        row.bin,
        pointsOf(row),
        row.count > 0 && html`<${Bar} share=${row.bad_rate} most=${most} />`,
        number(row.count ?? 0),
        fixed(row.woe, 2),
      ])} />`;
}

function FieldCard({ field, mayCorrect }) {
  const [correcting, setCorrecting] = useState(false);
  const label = fieldLabel(field.feature);
  return html`
    <section class="card bins" aria-label=${label}>
      <div class="heading">
        <h2>
          ${label} ${field.information > 0 && html`
            <small>Information value ${fixed(field.information, 3)}</small>`}
        </h2>
        ${mayCorrect && !correcting && html`
          <${Button} aria-label="Correct ${label}" onClick=${() => setCorrecting(true)}>
            Correct
          <//>`}
      </div>
      <${Bins} label="Bins of ${label}" rows=${field.rows} />
      ${correcting && html`<${Corrections} field=${field} />`}
    </section>`;
}

const Pair = ({ features, rows, columns, points }) => html`
  <${Card} title=${features.join(" with ")}>
    <${Table} label="Points" figures=${1}
      headings=${[features.join(" \\ "), ...columns.map(({ bin }) => bin)]}
      rows=${rows.map(({ bin }, index) => [bin, ...points[index].map(signed)])} />
  <//>`;

/** The fields of a scorecard, the most informative first. */
const fieldsOf = (model, card) =>
  model.features
    .map((feature, index) => ({
      id: `field ${index}`,
      feature,
      rows: card.rows.filter((row) => row.feature === feature.name),
      information:
        card.fields?.find((field) => field.feature === feature.name)?.information_value ?? 0,
      options: model.training?.options?.fields?.[feature.name] ?? {},
    }))
    .filter(({ rows }) => rows.length)
    .sort((a, b) => b.information - a.information);

function Cards({ model, card, jobId, dataset }) {
  const fields = fieldsOf(model, card);
  const present = Object.assign({}, ...fields.map(presentValues));
  const training = useTraining(jobId, "scorecard");
  const form = useForm(present, async (values, options) => {
    const job = await post("models", correctedOptions(model, changed, values), {
      ...options,
      headers: AS_JOB,
    });
    go("models", model.id, "scorecard", job.id);
  });
  const changed = fields.filter((field) =>
    Object.keys(presentValues(field)).some((name) => form.values[name] !== present[name]),
  );
  const mayCorrect = Boolean(model.training?.options && dataset);
  return html`
    <p class="hint lead">
      Start from ${fixed(card.average_points, 1)} points and add one row for each field.
      More points are safer.
      ${card.conversion && " The total is then converted, as the report shows."}
      ${useMay("train") && !mayCorrect && " Bins can be corrected while its dataset is stored."}
    </p>
    <div class="scorecard">
      <${Form} form=${form} label="Scorecard" disabled=${training.running}
        submit=${changed.length > 0 && "Train a new model with the corrections"}
        footer=${html`<${TrainingJob} job=${training} />`}>
        ${fields.map((field) => html`
          <${FieldCard} key=${field.id} field=${field} mayCorrect=${mayCorrect} />`)}
        ${card.pairs?.map((pair) => html`<${Pair} ...${pair} />`)}
      <//>
    </div>`;
}

/** `dataset` is the one that the model was trained on, if this key can still train on it. */
export const Scorecard = ({ model, ...rest }) => html`
  <${Loaded} from=${useLoad(`models/${model.id}/scorecard`)}>
    ${(card) => html`<${Cards} model=${model} card=${card} ...${rest} />`}
  <//>`;
