// The answer to one application.

import { link } from "../core/address.js";
import { capital, fixed, number, percent, title } from "../core/format.js";
import { html } from "../core/html.js";
import { useMay } from "../core/session.js";
import { Notes } from "../parts/feedback.js";
import { Bar, Fold, Hint, Table, Tiles } from "../parts/layout.js";

const MOST_PAIRS = 45;

function Classification({ answer }) {
  const posteriors = Object.entries(answer.posteriors).sort((a, b) => b[1] - a[1]);
  const [[likeliest]] = posteriors;
  const pairs = answer.w.filter(
    ({ i, j }) => answer.w.length <= MOST_PAIRS || i === likeliest || j === likeliest,
  );
  return html`
    <${Table} label="Posteriors" headings=${["Class", "Posterior"]} figures=${1}
      rows=${posteriors.map(([name, share]) => [name, html`<${Bar} share=${share} />`])} />
    <${Table} label="W" headings=${["Pair: W above 0 favours the first", "W"]} figures=${1}
      rows=${pairs.map(({ i, j, value }) => [`${i} against ${j}`, number(value)])} />`;
}

function Lending({ credit }) {
  const hasPoints = credit.reasons.some(({ points }) => points);
  const row = ({ text, points }) => (hasPoints ? [text, fixed(points, 1)] : [text]);
  const heading = credit.outcome === "approve" ? "Where points were lost" : "Reasons";
  return html`
    <${Tiles} figures=${{
      "Probability of default": percent(credit.probability_of_default),
      Points: fixed(credit.points, 0),
    }} />
    ${credit.reasons.length > 0 && html`
      <${Table} label="Reasons" headings=${hasPoints ? [heading, "Points"] : [heading]} figures=${1}
        rows=${credit.reasons.map(row)} />`}`;
}

/** The model that gave an answer. `schema` may be another's, if an alias has moved since. */
export const decidedBy = ({ model_id: id }, schema) =>
  title({ id, name: id === schema?.model_id ? schema.name : "Model" });

export function Decision({ answer, schema, alias }) {
  const { credit } = answer;
  const classes = answer.posteriors && html`<${Classification} answer=${answer} />`;
  // A rule's note is also the first reason.
  const notes = [credit?.note?.message, ...(answer.warnings ?? [])].filter(
    (note) => note && note !== credit?.reasons[0]?.text,
  );
  const mayOpen = useMay("audit", "review");
  const record = link("decisions", answer.decision_id, answer.row);
  const recorded = html`<code>${answer.decision_id}</code>`;
  return html`
    <section class="card" aria-label="Decision">
      <div class="verdict ${credit?.outcome ?? ""}">
        <h2>${credit ? capital(credit.outcome) : (answer.class ?? "No decision")}</h2>
        <small>By ${decidedBy(answer, schema)}${alias && `, live as ${alias}`}</small>
      </div>
      <${Notes} texts=${notes} />
      ${credit && html`<${Lending} credit=${credit} />`}
      ${credit && classes ? html`<${Fold} title="Class, posteriors and W">${classes}<//>` : classes}
      <${Hint}>Recorded as ${mayOpen ? html`<a href=${record}>${recorded}</a>` : recorded}<//>
    </section>`;
}
