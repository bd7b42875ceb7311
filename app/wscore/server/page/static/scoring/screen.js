// #/score/MODEL and #/score/MODEL/file/JOB: choosing a model, and scoring with it.

import { go, link, redirect } from "../core/address.js";
import { path } from "../core/api.js";
import { title } from "../core/format.js";
import { html, useEffect } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { describe, useCatalogue } from "../models/catalogue.js";
import { Loaded } from "../parts/feedback.js";
import { Options } from "../parts/fields.js";
import { Empty, Heading, Tabs } from "../parts/layout.js";
import { Application } from "./application.js";
import { FileScoring } from "./file.js";

const TABS = [
  ["", "One applicant"],
  ["file", "A file"],
];
let lastChosen;

/** A key that may only score cannot list models, but it knows the aliases that it may use. */
function useChoices() {
  const mayList = useMay("train", "audit");
  const catalogue = useCatalogue(mayList);
  const me = useLoad(!mayList && "keys/me");
  if (!mayList)
    return {
      ...me,
      data: me.data && { live: me.data.usable_aliases.map((name) => [name, name]), others: [] },
    };
  if (!catalogue.data) return catalogue;
  // A lending model comes first, since an application form is most often for a loan.
  const aliases = catalogue.data.aliases.toSorted(
    (a, b) => !a.model.bad_class - !b.model.bad_class || a.name.localeCompare(b.name),
  );
  const live = aliases.map(({ name, model }) => [name, `${name}: ${title(model)}`]);
  const others = catalogue.data.models
    .filter(({ status }) => status === "active")
    .map((model) => [model.id, describe(model)]);
  return { ...catalogue, data: { live, others } };
}

function Chooser({ choices: { live, others }, model, tab }) {
  const known = [...live, ...others].map(([value]) => value);
  // Only a live model is ever chosen for the user.
  const usual = live.find(([name]) => name === lastChosen) ?? live[0];
  useEffect(() => {
    if (model) lastChosen = model;
    else if (usual) redirect("score", usual[0]);
  }, [model]);
  return html`
    <div class="chooser">
      <label for="model">Model</label>
      <select id="model" value=${model} onChange=${({ target }) => go("score", target.value, tab)}>
        ${!known.includes(model) && html`<option value=${model}>${model || "Choose…"}</option>`}
        ${live.length > 0 && html`<optgroup label="Live"><${Options} choices=${live} /></optgroup>`}
        ${others.length > 0 && html`
          <optgroup label="Every model"><${Options} choices=${others} /></optgroup>`}
      </select>
    </div>`;
}

export function ScoreScreen({ parts: [model = "", tab = "", job] }) {
  const choices = useChoices();
  const schema = useLoad(model && path`models/${model}/schema`);
  const mayTrain = useMay("train");
  function reload() {
    choices.reload();
    schema.reload();
  }
  const View = tab === "file" ? FileScoring : Application;
  return html`
    <${Heading} title="Score">
      <${Loaded} from=${choices}>
        ${(data) => html`<${Chooser} choices=${data} model=${model} tab=${tab} />`}
      <//>
    <//>
    ${!model && choices.data?.live.length === 0 && html`
      <${Empty}>
        No model is live yet. ${mayTrain
          ? html`<a href=${link("train")}>Train one</a>, or choose one above.`
          : "Ask an analyst to promote one."}
      <//>`}
    ${model && html`
      <${Tabs} label="What to score" base=${["score", model]} tabs=${TABS} current=${tab} />
      <${Loaded} from=${schema}>
        ${(data) => html`
          <${View} key=${model} model=${model} schema=${data} job=${job} onMoved=${reload} />`}
      <//>`}`;
}
