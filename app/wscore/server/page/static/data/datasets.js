// Choosing or uploading the dataset that training and clustering work on.

import { go, redirect } from "../core/address.js";
import { getAll, path, post, remove, upload } from "../core/api.js";
import { count, time, title } from "../core/format.js";
import { html, useEffect, useState } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { Alert, Delete, Loaded, Notes } from "../parts/feedback.js";
import { Options } from "../parts/fields.js";
import { Downloads } from "../parts/files.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Fold, Hint, Table } from "../parts/layout.js";
import { ReadOptions, readOptions } from "../parts/read-options.js";

const PREVIEW_ROWS = 4;

// Text that differs in most rows is a name or a remark, not a category.
const isCategory = ({ distinct }, dataset) =>
  distinct !== null && distinct <= Math.max(dataset.row_count / 2, 2);

/** Why a column is no input unless the user ticks it, or else null. */
function whyLeftOut(column, dataset) {
  if (column.identifier) return "identifier";
  if (column.is_weight) return "case weight";
  return column.type === "number" || isCategory(column, dataset) ? null : "free text";
}

/** The [name, remark] of each column that is not `taken` for another part. A date is no input. */
export const inputChoices = (dataset, taken = []) =>
  dataset.columns
    .filter(({ name, type }) => type !== "date" && !taken.includes(name))
    .map((column) => [column.name, whyLeftOut(column, dataset)]);

export const usualInputs = (dataset) =>
  inputChoices(dataset)
    .filter(([, remark]) => !remark)
    .map(([name]) => name);

/** `ignore` leaves the service its own checks on the rest; only `features` overrides them. */
export function inputOptions(choices, ticked) {
  const chosen = choices.filter(([name]) => ticked.includes(name));
  const names = (columns) => columns.map(([name]) => name);
  return chosen.some(([, remark]) => remark)
    ? { features: names(chosen) }
    : { ignore: names(choices.filter((choice) => !chosen.includes(choice))) };
}

/** Reads `file` at once, and again with other options. Each reading replaces the one before. */
function Upload({ file, onRead }) {
  const [dataset, setDataset] = useState(null);
  const form = useForm({}, async (values, options) => {
    const read = await post("datasets", upload(file, { read: readOptions(values) }), options);
    // Should this fail, the earlier reading merely stays in the list.
    if (dataset) await remove(path`datasets/${dataset.id}`).catch(() => {});
    setDataset(read);
    onRead(read.id);
  });
  useEffect(() => void form.run(), []);
  return html`
    ${form.busy && html`<p class="waiting" role="status">Reading ${file.name}…</p>`}
    <${Alert} problem=${form.problem} />
    <${Fold} title="How ${file.name} is read">
      <${Form} form=${{ ...form, problem: null }} label="How the file is read"
        submit="Read it again">
        <${ReadOptions} sheets=${dataset?.sheets} />
      <//>
    <//>`;
}

function Preview({ dataset, onDeleted }) {
  const names = dataset.columns.map(({ name }) => name);
  const rows = dataset.preview
    .slice(0, PREVIEW_ROWS)
    .map((row) => names.map((name) => `${row[name] ?? ""}`));
  const target = path`datasets/${dataset.id}`;
  return html`
    <div class="preview"><${Table} label="First rows" headings=${names} rows=${rows} /></div>
    <${Notes} texts=${dataset.notes} />
    <div class="actions">
      <${Hint}>${count(dataset.row_count, "row")} and ${count(names.length, "column")}<//>
      <${Downloads} from="${target}/rows" of=${dataset} ending="" />
      <${Delete} target=${target} onDeleted=${onDeleted}
        confirm="Delete the dataset ${title(dataset)}? Its models stay, but cannot be retrained.">
        Delete dataset
      <//>
    </div>`;
}

/** `children` is a function of the dataset `id`, once that has loaded. */
export function DatasetChooser({ screen, id = "", children }) {
  const datasets = useLoad("datasets", getAll);
  const dataset = useLoad(id && path`datasets/${id}`);
  const [uploaded, setUploaded] = useState(null);
  const choices = (datasets.data ?? []).map((each) => [
    each.id,
    `${title(each)} · ${count(each.row_count, "row")} · ${time(each.created_at)}`,
  ]);

  function onFile({ target }) {
    if (!target.files.length) return;
    setUploaded({ file: target.files[0], id: "" });
    // So that the same file can be chosen again, once it is corrected.
    target.value = "";
    go(screen);
  }
  function show(shown = "") {
    datasets.reload();
    setUploaded((old) => (shown ? { ...old, id: shown } : null));
    redirect(screen, shown);
  }
  function onChoose({ target }) {
    setUploaded(null);
    go(screen, target.value);
  }
  return html`
    <${Card} title="Data">
      <div class="fields halves">
        <div class="field">
          <label for="upload">Upload a file</label>
          <input id="upload" type="file" onChange=${onFile} />
        </div>
        <div class="field">
          <label for="dataset">Or choose a stored dataset</label>
          <select id="dataset" value=${id} onChange=${onChoose}>
            <${Options} blank="Choose…" choices=${choices} />
          </select>
        </div>
      </div>
      ${datasets.problem && html`<${Loaded} from=${datasets} />`}
      ${!id && !uploaded && html`
        <${Hint}>CSV, Excel, Parquet, SPSS, SAS, Stata or JSON, with a row for each client.<//>`}
      ${uploaded && html`
        <div hidden=${uploaded.id !== id}>
          <${Upload} key=${uploaded.file} file=${uploaded.file} onRead=${show} />
        </div>`}
      ${id && html`
        <${Loaded} from=${dataset}>
          ${(data) => html`<${Preview} key=${id} dataset=${data} onDeleted=${() => show()} />`}
        <//>`}
    <//>
    ${dataset.data && children(dataset.data)}`;
}
