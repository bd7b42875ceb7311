// One alias: its model, its history, and how it is doing.

import { link, redirect } from "../core/address.js";
import { get, getAll, path, post } from "../core/api.js";
import { time, title } from "../core/format.js";
import { html } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Action, Delete, Loaded } from "../parts/feedback.js";
import { Report } from "../parts/files.js";
import { Card, Heading, Table, Tabs } from "../parts/layout.js";
import { ModelLink } from "./links.js";

const ACTIONS = { promote: "Promoted", rollback: "Rolled back to", delete: "Deleted" };

async function readAlias(target, options) {
  const [alias, history, models] = await Promise.all([
    get(target, options),
    getAll(`${target}/history`, options),
    getAll("models", options),
  ]);
  const modelOf = (id) => id && (models.find((model) => model.id === id) ?? { id });
  return {
    model: modelOf(alias.model_id),
    history: history.map((change) => ({ ...change, model: modelOf(change.model_id) })),
  };
}

const History = ({ history }) => html`
  <${Card} title="History">
    <${Table} label="History" headings=${["When", "Change", "Model", "By the key"]}
      rows=${history.map(({ changed_at, action, model, key_name }) => [
        time(changed_at), ACTIONS[action], model && html`<${ModelLink} model=${model} />`, key_name,
      ])} />
  <//>`;

export function Alias({ name, tab = "" }) {
  const target = path`aliases/${name}`;
  const alias = useLoad(target, readAlias);
  const [mayScore, mayTrain, mayAudit] = [useMay("score"), useMay("train"), useMay("audit")];
  const tabs = [["", "History"], mayAudit && ["monitoring", "Monitoring"]].filter(Boolean);
  // Reloaded even after a failure: a rollback whose answer was lost must not be made twice.
  const rollBack = (options) => post(`${target}/rollback`, null, options).finally(alias.reload);
  return html`
    <${Loaded} from=${alias}>
      ${({ model, history }) => html`
        <${Heading} title=${name} about=${html`Live model: <${ModelLink} model=${model} />`}>
          ${mayScore && html`<a class="button quiet" href=${link("score", name)}>Score with it</a>`}
          ${mayTrain && html`
            <${Action} work=${rollBack}
              confirm="Take ${title(model)} off ${name}, and go back to the model before it?">
              Roll back
            <//>
            <${Delete} target=${target} onDeleted=${() => redirect("models")}
              confirm="Delete the alias ${name}? Whoever scores by it will be refused." />`}
        <//>
        <${Tabs} label="Parts of the alias" base=${["models", "alias", name]} tabs=${tabs}
          current=${tab} />
        ${tab === "monitoring"
          ? html`<${Report} key=${model.id} from=${path`models/${name}/monitoring/report`}
              filename="${name}-monitoring.html" />`
          : html`<${History} history=${history} />`}`}
    <//>`;
}
