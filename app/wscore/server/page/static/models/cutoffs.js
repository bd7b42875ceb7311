// Moving a lending model's cut-offs, and seeing what they would do.

import { fixed, percent } from "../core/format.js";
import { html } from "../core/html.js";
import { shareIn, spelling } from "../core/numbers.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Loaded } from "../parts/feedback.js";
import { Text } from "../parts/fields.js";
import { Chart } from "../parts/files.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Hint, Tiles } from "../parts/layout.js";
import { PercentField } from "../parts/number-fields.js";
import { derive } from "./deriving.js";

export const rateFigures = (rates) => ({
  Approved: percent(rates.approval_rate),
  Referred: percent(rates.referral_rate),
  Declined: percent(rates.decline_rate),
  "Bad rate of the approved": percent(rates.bad_rate),
});

/** The rates under one cut-off, on a straight line between the nearest two that were measured. */
function ratesAt(tradeOff, cutoff) {
  const next = tradeOff.findIndex((row) => row.probability_of_default >= cutoff);
  if (next < 0) return tradeOff.at(-1);
  const above = tradeOff[next];
  const nobody = {
    ...above,
    probability_of_default: 0,
    approval_rate: 0,
    decline_rate: above.approval_rate + above.decline_rate,
  };
  const below = tradeOff[next - 1] ?? nobody;
  const part =
    (cutoff - below.probability_of_default) /
    (above.probability_of_default - below.probability_of_default || 1);
  const between = (rate) => (below[rate] ?? above[rate]) * (1 - part) + above[rate] * part;
  return {
    approval_rate: between("approval_rate"),
    decline_rate: between("decline_rate"),
    bad_rate: between("bad_rate"),
  };
}

function estimate(measured, approve, decline) {
  const tradeOff = measured.toSorted((a, b) => a.probability_of_default - b.probability_of_default);
  const { approval_rate, bad_rate } = ratesAt(tradeOff, approve);
  const { decline_rate } = ratesAt(tradeOff, decline);
  return {
    approval_rate,
    decline_rate,
    referral_rate: 1 - approval_rate - decline_rate,
    bad_rate: approval_rate ? bad_rate : null,
  };
}

function pointsAt(risk, model) {
  const { base, odds, to_double } = model.credit.policy.points;
  return fixed(base + to_double * Math.log2((1 - risk) / risk / odds), 0);
}

const asText = (share) => spelling(Number((100 * share).toPrecision(4)));

function Cutoff({ model, label, risk, onSlide, ...field }) {
  const points = risk > 0 && risk < 1 && `${pointsAt(risk, model)} points`;
  return html`
    <div class="cutoff">
      <${PercentField} ...${field} label="${label}, %" required hint=${points} />
      <input type="range" min="0" max="100" step="0.5" aria-label=${label} value=${100 * risk}
        onInput=${({ target }) => onSlide(target.value)} />
    </div>`;
}

/** `measured` is the analysis's `credit`. A model that was entered, not trained, has none. */
function CutoffForm({ model, measured }) {
  const present = {
    approve: asText(model.credit.approve_below),
    decline: asText(model.credit.decline_above),
  };
  const form = useForm(present, ({ name }, options) =>
    derive(model, { name, cutoffs: { approve, decline } }, "cutoffs", options),
  );
  const mayDerive = useMay("train");
  const [approve, decline] = [shareIn(form.values.approve), shareIn(form.values.decline)];
  const moved = form.values.approve !== present.approve || form.values.decline !== present.decline;
  const rates = moved
    ? measured && approve <= decline && estimate(measured.trade_off, approve, decline)
    : measured?.at_cutoffs;
  const basis = moved ? "Estimated for the cut-offs above" : "At this model's cut-offs";

  // One slider pushes the other along, so that they never cross.
  const slideApprove = (text) =>
    form.update({ approve: text, ...(shareIn(text) > decline && { decline: text }) });
  const slideDecline = (text) =>
    form.update({ decline: text, ...(shareIn(text) < approve && { approve: text }) });
  return html`
    <${Form} form=${form} label="Cut-offs" submit=${mayDerive && moved && "Save as a new model"}>
      <${Cutoff} model=${model} name="approve" label="Approve below" risk=${approve}
        onSlide=${slideApprove} />
      <${Cutoff} model=${model} name="decline" label="Decline above" risk=${decline}
        onSlide=${slideDecline} check=${() => decline < approve && "This is under the other."} />
      <div aria-live="polite">
        ${rates && html`
          <${Tiles} figures=${rateFigures(rates)} />
          <${Hint}>${basis}, on loans that the model was not fitted to.<//>`}
      </div>
      ${mayDerive && moved && html`
        <div class="fields"><${Text} name="name" label="Name" placeholder=${model.name} /></div>`}
    <//>`;
}

export function Cutoffs({ model }) {
  const analysis = useLoad(`models/${model.id}/analysis`);
  const measured = analysis.data?.credit;
  return html`
    <${Card} title="Cut-offs">
      <${Hint}>
        Both are probabilities of default. An applicant between them is referred to a person.
        Nothing changes for anyone until the new model is promoted.
      <//>
      <${CutoffForm} model=${model} measured=${measured} />
      ${analysis.problem?.transient && html`<${Loaded} from=${analysis} />`}
    <//>
    ${measured && html`
      <${Card}>
        <${Chart} from="models/${model.id}/charts/cutoffs.svg"
          alt="Approval rate, bad rate and cost at each cut-off" />
      <//>`}`;
}
