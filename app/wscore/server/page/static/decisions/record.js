// One decision from the record: what was asked, what the model said, and what a person decided.

import { link } from "../core/address.js";
import { path, withQuery } from "../core/api.js";
import { count, exact, fieldLabel, time } from "../core/format.js";
import { html } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { Loaded } from "../parts/feedback.js";
import { Card, Heading, Hint, Table } from "../parts/layout.js";
import { Decision } from "./decision.js";
import { Review } from "./review.js";
import { ScoredFile } from "./scored-file.js";

export const isOneApplicant = (decision) => decision.kind === "single" || Boolean(decision.row);

/** An applicant's answer, shaped as a single score. A file's row is recorded as flat columns. */
export function answerOf({ id, row, model_id, response }) {
  const origin = { decision_id: id, row, model_id };
  if ("posteriors" in response) return { ...response, ...origin };
  const reasons = [1, 2, 3, 4]
    .map((place) => ({ text: response[`reason_${place}`] }))
    .filter(({ text }) => text);
  const credit = response.outcome && { ...response, reasons, note: { message: response.note } };
  return { ...origin, class: response.class, credit, warnings: [response.error] };
}

function Inputs({ features, schema }) {
  const known = schema?.features ?? [];
  const pairs = Array.isArray(features)
    ? features.map((value, index) => [known[index]?.name ?? index + 1, value])
    : Object.entries(features);
  const shown = (value) => (typeof value === "number" ? exact(value) : `${value ?? "Not given"}`);
  const label = (name) => fieldLabel(known.find((feature) => feature.name === name) ?? { name });
  return html`
    <${Card} title="Application">
      <${Table} label="Application" headings=${["Field", "Value"]}
        rows=${pairs.map(([name, value]) => [label(name), shown(value)])} />
    <//>`;
}

function Parts({ decision, onReviewed }) {
  const schema = useLoad(`models/${decision.model_id}/schema`).data;
  if (!isOneApplicant(decision)) {
    return html`
      <${Card}>
        ${decision.kind === "file"
          ? html`<${ScoredFile} id=${decision.id} schema=${schema} />`
          : html`
              <${Hint}>
                A batch of ${count(decision.row_count, "row")}. Find each by its own reference.
              <//>`}
      <//>`;
  }
  const answer = answerOf(decision);
  const models = html`
    <${Decision} key="model" answer=${answer} schema=${schema} alias=${decision.alias} />`;
  const persons =
    answer.credit &&
    html`
    <${Review} key="person" decision=${decision} outcome=${answer.credit.outcome}
      onReviewed=${onReviewed} />`;
  // Once a person has decided, theirs is the decision that counts.
  return html`
    <div class="columns">
      <div>${decision.reviews.length ? [persons, models] : [models, persons]}</div>
      <${Inputs} features=${decision.request.features} schema=${schema} />
    </div>`;
}

export function Record({ id, row }) {
  const record = useLoad(withQuery(path`decisions/${id}`, { row }));
  const { created_at: made, kind } = record.data ?? {};
  const about = made && `${time(made)}${row ? ` · row ${row} of a ${kind}` : ""}`;
  return html`
    <${Heading} title=${record.data?.reference ?? "Decision"} about=${about}>
      <a class="button quiet" href=${link("decisions")}>Back to the referrals</a>
    <//>
    <${Loaded} from=${record}>
      ${(decision) => html`<${Parts} decision=${decision} onReviewed=${record.reload} />`}
    <//>`;
}
