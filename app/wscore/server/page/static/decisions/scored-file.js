// What came of scoring a file.

import { path } from "../core/api.js";
import { capital, count, number } from "../core/format.js";
import { html } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Loaded, Notes } from "../parts/feedback.js";
import { Downloads } from "../parts/files.js";
import { Bar, Hint, Table } from "../parts/layout.js";
import { decidedBy } from "./decision.js";

function Counts({ answer: { outcome_counts: outcomes, class_counts: classes, row_count: all } }) {
  const row = ([name, rows]) => [
    outcomes ? capital(name) : name,
    number(rows),
    html`<${Bar} share=${rows / all} />`,
  ];
  return html`
    <${Table} label="Rows by answer" headings=${[outcomes ? "Outcome" : "Class", "Rows", "Share"]}
      figures=${1} rows=${Object.entries(outcomes ?? classes).map(row)} />`;
}

export function ScoredFile({ id, schema }) {
  const mayDownload = useMay("score", "audit");
  return html`
  <${Loaded} from=${useLoad(path`decisions/${id}`)}>
    ${({ request, response }) => html`
      <h2>${request.filename}</h2>
      <${Hint}>${count(response.row_count, "row")}, scored by ${decidedBy(response, schema)}<//>
      ${response.error_count > 0 && html`
        <p class="notice">
          ${count(response.error_count, "row")} could not be scored. The column “error” says why.
        </p>`}
      <${Counts} answer=${response} />
      <${Notes} texts=${response.notes} />
      <div class="actions">
        ${mayDownload && html`
          <${Downloads} from=${path`decisions/${id}/rows`} of=${{ id, name: request.filename }}
            ending="-scored" />`}
      </div>`}
  <//>`;
}
