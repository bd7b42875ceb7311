// Scoring a whole file, as a job.

import { go, redirect } from "../core/address.js";
import { AS_JOB, idempotencyKeys, path, post, upload } from "../core/api.js";
import { html, useEffect, useMemo } from "../core/html.js";
import { useJob } from "../core/requests.js";
import { ScoredFile } from "../decisions/scored-file.js";
import { Fields, FileField, Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Job } from "../parts/job.js";
import { Card, Empty, Fold } from "../parts/layout.js";
import { ReadOptions, readOptions } from "../parts/read-options.js";

export function FileScoring({ model, schema, job: jobId }) {
  const idempotencyKey = useMemo(idempotencyKeys, []);
  const job = useJob(jobId && path`jobs/${jobId}`);
  const form = useForm({}, async (values, options) => {
    const body = upload(
      values.file,
      { read: readOptions(values) },
      { reference_column: values.reference_column?.trim() },
    );
    const headers = { ...AS_JOB, ...idempotencyKey(values.file, JSON.stringify(values)) };
    const queued = await post(path`models/${model}/score/file`, body, { ...options, headers });
    go("score", model, "file", queued.id);
  });
  // The last file's result must not stand beside the name of the next.
  useEffect(() => {
    if (form.values.file) redirect("score", model, "file");
  }, [form.values.file]);

  const needed = schema.features.filter(({ used }) => used).map(({ name }) => name);
  return html`
    <div class="columns">
      <${Card}>
        <${Form} form=${form} label="File to score" submit="Score the file">
          <${FileField} name="file" label="File" required
            hint="A row for each applicant, with the columns ${needed.join(", ")}." />
          <${Fields}>
            <${Text} name="reference_column" placeholder="Optional"
              hint="To find each applicant by" />
          <//>
          <${Fold} title="How the file is read"><${ReadOptions} columns=${false} /><//>
        <//>
      <//>
      <div aria-live="polite">
        ${jobId
          ? html`
            <${Card}>
              <${Job} job=${job} label="Scoring">
                ${({ result }) => html`<${ScoredFile} id=${result.decision_id} schema=${schema} />`}
              <//>
            <//>`
          : html`<${Empty}>The file comes back with a decision beside each row.<//>`}
      </div>
    </div>`;
}
