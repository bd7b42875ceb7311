// #/models lists aliases and models. #/models/ID shows a model, and #/models/alias/NAME an alias.

import { link } from "../core/address.js";
import { getAll } from "../core/api.js";
import { fixed, time } from "../core/format.js";
import { html } from "../core/html.js";
import { useJob, useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Loaded } from "../parts/feedback.js";
import { Job } from "../parts/job.js";
import { Badge, Card, Empty, Heading, Table } from "../parts/layout.js";
import { Alias } from "./alias.js";
import { METHODS, useCatalogue } from "./catalogue.js";
import { AliasLinks, ModelLink } from "./links.js";
import { Model } from "./model.js";
import { Outcomes } from "./outcomes.js";

const RETIRED = html`<${Badge}>retired<//>`;

const kindOf = ({ method, bad_class, classes }) =>
  `${METHODS[method]}, ${bad_class ? "lending" : `${classes.length} classes`}`;

const Lists = ({ models, aliases }) => html`
  ${aliases.length > 0 && html`
    <${Card} title="Live">
      <${Table} label="Aliases" headings=${["Alias", "Model", "Since"]}
        rows=${aliases.map(({ name, model, changed_at }) => [
          html`<${AliasLinks} names=${[name]} />`,
          html`<${ModelLink} model=${model} />`,
          time(changed_at),
        ])} />
    <//>`}
  <${Card} title="Every model">
    <${Table} label="Models" headings=${["Model", "Live as", "Kind", "Made", "AUC"]} figures=${4}
      rows=${models.map((model) => [
        html`<${ModelLink} model=${model} /> ${model.status === "retired" && RETIRED}`,
        html`<${AliasLinks} names=${model.aliases} />`,
        kindOf(model),
        time(model.created_at),
        fixed(model.validation?.auc, 3),
      ])} />
  <//>`;

const readTrainings = async (target, options) => {
  const lists = await Promise.all(
    ["queued", "running"].map((status) => getAll(`${target}?status=${status}`, options)),
  );
  return lists.flat().filter((job) => job.kind === "training");
};

const Training = ({ job }) => html`
  <${Card} title="Training, started ${time(job.created_at)}">
    <${Job} job=${useJob(`jobs/${job.id}`)} label="Training">
      ${({ result }) => html`<a href=${link("models", result.model_id)}>Open the new model</a>`}
    <//>
  <//>`;

function ModelList() {
  const mayTrain = useMay("train");
  const trainings = useLoad(mayTrain && "jobs", readTrainings);
  return html`
    <${Heading} title="Models">${mayTrain && html`
      <a class="button quiet" href=${link("models", "outcomes")}>Record outcomes</a>
      <a class="button quiet" href=${link("train")}>Train a model</a>`}<//>
    ${trainings.data?.map((job) => html`<${Training} key=${job.id} job=${job} />`)}
    <${Loaded} from=${useCatalogue()}>
      ${(catalogue) => catalogue.models.length
        ? html`<${Lists} ...${catalogue} />`
        : html`<${Empty}>There is no model yet.<//>`}
    <//>`;
}

export function ModelsScreen({ parts: [first, ...rest] }) {
  if (first === "outcomes") return html`<${Outcomes} />`;
  if (first === "alias") return html`<${Alias} key=${rest[0]} name=${rest[0]} tab=${rest[1]} />`;
  return first
    ? html`<${Model} key=${first} id=${first} tab=${rest[0]} jobId=${rest[1]} />`
    : html`<${ModelList} />`;
}
