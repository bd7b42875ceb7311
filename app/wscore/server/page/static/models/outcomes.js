// Telling the service what became of the loans, which monitoring compares with the predictions.

import { post, upload } from "../core/api.js";
import { count } from "../core/format.js";
import { html } from "../core/html.js";
import { Fields, FileField, Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Empty, Fold, Heading, Hint, Table } from "../parts/layout.js";
import { ReadOptions, readOptions } from "../parts/read-options.js";

const MOST_LISTED = 100;

const cellsOf = ({ row, reference }) => [row, reference];

const Recorded = ({ filename, answer }) => html`
  <${Card} title="${count(answer.recorded, "outcome")} recorded from ${filename}">
    ${answer.without_class > 0 && html`
      <${Hint}>${count(answer.without_class, "row")} had no class yet.<//>`}
    ${answer.unmatched_count > 0 && html`
      <p class="notice">
        ${count(answer.unmatched_count, "row")} matched no decision, starting with these.
      </p>
      <${Table} label="Unmatched rows" headings=${["Row", "Reference"]}
        rows=${answer.unmatched.slice(0, MOST_LISTED).map(cellsOf)} />`}
  <//>`;

export function Outcomes() {
  const form = useForm({}, (values, options) => {
    const columns = {
      reference_column: values.reference_column?.trim(),
      class_column: values.class_column?.trim(),
    };
    const body = upload(values.file, { read: readOptions(values) }, columns);
    return post("outcomes/from-file", body, options);
  });
  return html`
    <${Heading} title="Record outcomes"
      about="Monitoring compares what became of each loan with what its model predicted." />
    <div class="columns">
      <${Card}>
        <${Form} form=${form} label="Outcomes" submit="Record them">
          <${FileField} name="file" label="File" required
            hint="A row for each loan, with its reference and its class, such as good or bad." />
          <${Fields}>
            <${Text} name="reference_column" placeholder="reference" />
            <${Text} name="class_column" placeholder="class" />
          <//>
          <${Fold} title="How the file is read"><${ReadOptions} columns=${false} /><//>
        <//>
      <//>
      <div aria-live="polite">
        ${form.result
          ? html`<${Recorded} filename=${form.values.file.name} answer=${form.result} />`
          : html`<${Empty}>A later outcome for the same loan replaces the earlier one.<//>`}
      </div>
    </div>`;
}
