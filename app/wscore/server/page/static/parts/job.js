// A job or clustering, from the queue to its end.

import { post } from "../core/api.js";
import { html } from "../core/html.js";
import { isRunning } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Action, Alert, Loaded } from "./feedback.js";
import { Hint } from "./layout.js";

const OUT_OF_TOUCH = "The service cannot be reached. The work goes on, and the page keeps asking.";

function Progress({ job, label }) {
  const { kind, status, progress } = job.data;
  const mayCancel = useMay(kind === "scoring" ? "score" : "train");
  const cancel = (options) => post(`${job.target}/cancel`, {}, options);
  const done = status === "queued" ? "waiting for its turn" : `${Math.round(100 * progress)}% done`;
  return html`
    <div class="job">
      <progress value=${progress} aria-label=${label} />
      <${Hint}>${job.outOfTouch ? OUT_OF_TOUCH : `${label}: ${done}. You may leave this page.`}<//>
      <div class="actions">
        ${mayCancel && html`<${Action} work=${cancel}>Cancel<//>`}
      </div>
    </div>`;
}

/** Shows what `useJob` gave: `children` is a function of the job, once it has succeeded. */
export const Job = ({ job, label, children }) => html`
  <${Loaded} from=${job} waiting=${job.outOfTouch ? OUT_OF_TOUCH : undefined}>
    ${(data) => {
      if (isRunning(data)) return html`<${Progress} job=${job} label=${label} />`;
      if (data.status === "failed") return html`<${Alert} problem=${data.error} />`;
      if (data.status === "cancelled") return html`<p role="status">${label} was cancelled.</p>`;
      return children(data);
    }}
  <//>`;
