// #/decisions has the search and the open referrals; #/decisions/ID/ROW shows one decision.

import { link } from "../core/address.js";
import { withQuery } from "../core/api.js";
import { capital, count, percent, shortId, time } from "../core/format.js";
import { html, useState } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { Loaded } from "../parts/feedback.js";
import { Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Badge, Button, Card, Heading, Table, Tabs } from "../parts/layout.js";
import { Record, answerOf, isOneApplicant } from "./record.js";

const PAGE_ROWS = 25;
const HEADINGS = ["Reference", "Decision", "When", "Model", "Risk"];

function Verdict({ decision }) {
  if (!isOneApplicant(decision)) return `A ${decision.kind} of ${count(decision.row_count, "row")}`;
  if (!decision.response) return `Row ${decision.row} of a ${decision.kind}`;
  const { credit, class: label } = answerOf(decision);
  if (!credit) return label;
  const settled = decision.reviews?.at(-1)?.outcome;
  return html`
    <${Badge} tone=${credit.outcome}>${capital(credit.outcome)}<//>
    ${settled && html` then <${Badge} tone=${settled}>${capital(settled)}<//>`}`;
}

const listRow = (decision) => [
  html`
    <a href=${link("decisions", decision.id, decision.row)}>
      ${decision.reference ?? "No reference"}
    </a>`,
  html`<${Verdict} decision=${decision} />`,
  time(decision.created_at),
  `${decision.alias ?? ""} ${shortId(decision.model_id)}`,
  decision.response &&
    isOneApplicant(decision) &&
    percent(answerOf(decision).credit?.probability_of_default),
];

/** One page at a time, since the record may hold millions. */
function List({ label, from, none }) {
  const [cursors, setCursors] = useState([]);
  const page = useLoad(withQuery(from, { limit: PAGE_ROWS, cursor: cursors.at(-1) }));
  return html`
    <${Loaded} from=${page}>
      ${({ items, next_cursor: next }) => html`
        ${items.length
          ? html`<${Table} label=${label} headings=${HEADINGS} figures=${4}
              rows=${items.map(listRow)} />`
          : html`<p class="hint" role="status">${none}</p>`}
        <div class="actions">
          ${cursors.length > 0 && html`
            <${Button} onClick=${() => setCursors(cursors.slice(0, -1))}>Newer<//>`}
          ${next && html`<${Button} onClick=${() => setCursors([...cursors, next])}>Older<//>`}
        </div>`}
    <//>`;
}

function Search() {
  const form = useForm({}, async (values) => values.reference.trim());
  const reference = form.result;
  return html`
    <${Card}>
      <div class="search">
        <${Form} form=${form} label="Search" submit="Find">
          <${Text} name="reference" label="Find by reference" required />
        <//>
      </div>
      ${reference && html`
        <${List} key=${reference} label="Found" from=${withQuery("decisions", { reference })}
          none="No decision has the reference “${reference}”." />`}
    <//>`;
}

const LISTS = [
  ["", "Open referrals", "referrals?status=open", "No referral is waiting."],
  ["settled", "Settled referrals", "referrals?status=settled", "No referral has been settled yet."],
  ["all", "All decisions", "decisions", "Nothing has been scored yet."],
];

export function DecisionsScreen({ parts: [first = "", row] }) {
  const list = LISTS.find(([part]) => part === first);
  if (!list) return html`<${Record} key="${first} ${row}" id=${first} row=${row} />`;
  const [, label, from, none] = list;
  return html`
    <${Heading} title="Decisions" />
    <${Search} />
    <${Tabs} label="Lists of decisions" base=${["decisions"]} tabs=${LISTS} current=${first} />
    <${Card}><${List} key=${from} label=${label} from=${from} none=${none} /><//>`;
}
