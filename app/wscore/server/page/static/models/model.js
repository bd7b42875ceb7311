// One model: what it found, and the ways into its other parts.

import { link, redirect } from "../core/address.js";
import { getAll, path } from "../core/api.js";
import { fixed, number, percent, time, title } from "../core/format.js";
import { html } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Delete, Loaded, Notes } from "../parts/feedback.js";
import { Download, Report, filenameOf } from "../parts/files.js";
import { Badge, Bar, Card, Fold, Heading, Hint, Table, Tabs, Tiles } from "../parts/layout.js";
import { METHODS } from "./catalogue.js";
import { Cutoffs, rateFigures } from "./cutoffs.js";
import { AliasLinks, ModelLink } from "./links.js";
import { Promotion } from "./promotion.js";
import { Rules } from "./rules.js";
import { Scorecard } from "./scorecard.js";

const MOST_INPUTS = 10;

function Findings({ model, analysis }) {
  const { validation } = model;
  const rows = model.training && number(model.training.rows);
  const inputs = analysis.importance.toSorted((a, b) => b.share - a.share).slice(0, MOST_INPUTS);
  const figures = analysis.credit
    ? rateFigures(analysis.credit.at_cutoffs)
    : { "Cross-validated errors": percent(validation?.k_fold_error_rate) };
  return html`
    <${Tiles} figures=${{
      Rows: rows,
      AUC: fixed(validation?.auc, 3),
      "AUC on later loans": fixed(validation?.holdout_auc, 3),
      ...figures,
    }} />
    <${Notes} texts=${analysis.findings.map(({ message }) => message)} />
    ${inputs.length > 0 && html`
      <${Table} label="Importance" headings=${["Input", "What it adds"]} figures=${1}
        rows=${inputs.map(({ feature, share }) => [
          feature,
          html`<${Bar} share=${share} most=${inputs[0].share} />`,
        ])} />`}`;
}

function Overview({ model }) {
  const analysis = useLoad(`models/${model.id}/analysis`);
  // A model that was entered by its coefficients has no analysis.
  const hasNone = [404, 409].includes(analysis.problem?.status);
  return html`
    <${Card} title="Findings">
      ${hasNone
        ? html`<${Hint}>This model was entered, not trained. The report shows its function.<//>`
        : html`
            <${Loaded} from=${analysis}>
              ${(data) => html`<${Findings} model=${model} analysis=${data} />`}
            <//>`}
      ${model.notes.length > 0 && html`
        <${Fold} title="What was dropped, filled or merged"><${Notes} texts=${model.notes} /><//>`}
    <//>
    <${Card} title="Use it elsewhere">
      <div class="actions">
        ${["JSON", "PMML", "SQL"].map((label) => html`
          <${Download} from="models/${model.id}/export?format=${label.toLowerCase()}"
            filename=${filenameOf(model, `.${label.toLowerCase()}`)}>
            Export ${label}
          <//>`)}
      </div>
    <//>`;
}

const ModelReport = ({ model }) =>
  html`<${Report} from="models/${model.id}/report"
    filename=${filenameOf(model, "-report.html")} />`;

const Monitoring = ({ model }) =>
  html`<${Report} from="models/${model.id}/monitoring/report"
    filename=${filenameOf(model, "-monitoring.html")} />`;

function ModelParts({ model, tab, jobId }) {
  const aliases = useLoad("aliases", getAll);
  const isActive = model.status === "active";
  const [mayScore, mayTrain, mayAudit] = [useMay("score"), useMay("train"), useMay("audit")];
  const datasetId = mayTrain && model.training?.dataset_id;
  const dataset = useLoad(datasetId && `datasets/${datasetId}`).data;
  const parts = [
    ["", "Overview", Overview],
    model.credit &&
      ["linear", "fisher"].includes(model.method) && ["scorecard", "Scorecard", Scorecard],
    model.credit && ["cutoffs", "Cut-offs", Cutoffs],
    model.credit && ["rules", "Rules", Rules],
    ["report", "Report", ModelReport],
    mayAudit && ["monitoring", "Monitoring", Monitoring],
    mayTrain && isActive && ["promote", "Promote", Promotion],
  ].filter(Boolean);
  const [current, , View] = parts.find(([part]) => part === tab) ?? parts[0];
  const liveAs = (aliases.data ?? [])
    .filter((alias) => alias.model_id === model.id)
    .map(({ name }) => name);
  const { training } = model;
  const parent = useLoad(model.derived_from && `models/${model.derived_from}`).data;
  const facts = [
    METHODS[model.method],
    training?.target && `predicts ${training.target}`,
    time(model.created_at),
  ];
  const about = html`
    <${AliasLinks} names=${liveAs} />${!isActive && html`<${Badge}>retired<//> `}
    ${facts.filter(Boolean).join(" · ")}
    ${dataset && html` · trained on <a href=${link("train", dataset.id)}>${title(dataset)}</a>`}
    ${parent && html` · from <${ModelLink} model=${parent} />`}`;
  return html`
    <${Heading} title=${title(model)} about=${about}>
      ${mayScore && isActive && html`
        <a class="button quiet" href=${link("score", model.id)}>Score with it</a>`}
      ${mayTrain && isActive && html`
        <${Delete} target="models/${model.id}" onDeleted=${() => redirect("models")}
          confirm="Delete the model ${title(model)}? If it has made decisions, it is retired." />`}
    <//>
    <${Tabs} label="Parts of the model" base=${["models", model.id]} tabs=${parts}
      current=${current} />
    <${View} model=${model} jobId=${jobId} aliases=${aliases} dataset=${dataset} />`;
}

export const Model = ({ id, ...place }) => html`
  <${Loaded} from=${useLoad(path`models/${id}`)}>
    ${(model) => html`<${ModelParts} model=${model} ...${place} />`}
  <//>`;
