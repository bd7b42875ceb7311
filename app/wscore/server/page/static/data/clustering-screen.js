// #/cluster/DATASET starts a clustering, and #/cluster/result/ID shows one.

import { go, link } from "../core/address.js";
import { getAll, post } from "../core/api.js";
import { capital, time, title } from "../core/format.js";
import { html } from "../core/html.js";
import { numberIn } from "../core/numbers.js";
import { useLoad } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Checkbox, Checkboxes } from "../parts/choices.js";
import { Loaded } from "../parts/feedback.js";
import { Fields, Select } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Fold, Heading, Hint, Table } from "../parts/layout.js";
import { NumberField, wholeNumber } from "../parts/number-fields.js";
import { CLUSTERING_METHODS, Clustering } from "./clustering.js";
import { DatasetChooser, inputChoices, inputOptions, usualInputs } from "./datasets.js";

const titled = (names) => names.map((name) => [name, capital(name)]);
const LINKAGES = titled([
  "ward",
  "single",
  "complete",
  "average",
  "weighted",
  "centroid",
  "median",
]);
const METRICS = [
  ...titled(["euclidean", "manhattan", "cosine", "mahalanobis"]),
  ["sqeuclidean", "Squared Euclidean"],
];
const TRANSFORMS = [
  ["log", "Take logarithms"],
  ["rank", "Take ranks"],
];

// The clustering that was started last. Its result leads back to the form as it was left.
let last;

function methodOptions({ method, k, max_k, linkage, metric, min_cluster_size }) {
  if (method === "density") return { min_cluster_size: numberIn(min_cluster_size) };
  const size = k?.trim() ? { k: numberIn(k) } : { max_k: numberIn(max_k) };
  return method === "hierarchical" ? { ...size, linkage, metric } : size;
}

/** The column most likely to name the rows: the first identifier or free text. */
const rowNames = (dataset) =>
  inputChoices(dataset).find(([, remark]) => remark && remark !== "case weight")?.[0];

function ClusteringForm({ dataset }) {
  const initial = {
    method: "kmeans",
    linkage: "ward",
    metric: "euclidean",
    standardize: true,
    features: usualInputs(dataset),
    profile: [],
    label: rowNames(dataset),
  };
  const form = useForm(
    last?.datasetId === dataset.id ? last.values : initial,
    async (values, options) => {
      const body = {
        dataset_id: dataset.id,
        name: dataset.name,
        method: values.method,
        label: values.label || undefined,
        standardize: values.standardize,
        transform: values.transform || undefined,
        profile: values.profile.filter((name) => name !== values.label),
        ...inputOptions(inputs, values.features),
        ...methodOptions(values),
      };
      const { id } = await post("clusterings", body, options);
      last = { id, datasetId: dataset.id, values };
      go("cluster", "result", id);
    },
  );
  const { method, k, label, profile } = form.values;
  const inputs = inputChoices(dataset, [label, ...profile]);
  const isDensity = method === "density";
  return html`
    <${Card} title="Find groups in ${title(dataset)}">
      <${Form} form=${form} label="Clustering" submit="Start clustering">
        <${Fields}>
          <${Select} name="method" choices=${Object.entries(CLUSTERING_METHODS)} />
          ${isDensity
            ? html`<${NumberField} name="min_cluster_size" placeholder="Automatic"
                hint="In rows" check=${wholeNumber} />`
            : html`<${NumberField} name="k" placeholder="Automatic" check=${wholeNumber} />`}
          <${Select} name="label" blank="None" choices=${dataset.columns.map(({ name }) => name)} />
        <//>
        <${Checkboxes} name="features" choices=${inputs} />
        <${Fold} title="Distance, scaling and columns to describe">
          <${Fields}>
            ${method === "hierarchical" && html`
              <${Select} name="linkage" choices=${LINKAGES} />
              <${Select} name="metric" choices=${METRICS} />`}
            <${Select} name="transform" blank="Leave as they are" choices=${TRANSFORMS} />
            ${!isDensity && !k?.trim() && html`
              <${NumberField} name="max_k" placeholder="Automatic" check=${wholeNumber} />`}
          <//>
          <div class="choices">
            <${Checkbox} name="standardize" label="Standardise, so all inputs count alike" />
          </div>
          <${Checkboxes} name="profile" hint="Shown for each cluster, but not used to form them."
            choices=${usualInputs(dataset).map((name) => [name])} />
        <//>
      <//>
    <//>`;
}

const STATUSES = {
  queued: "Waiting",
  running: "Running",
  succeeded: "Finished",
  failed: "Failed",
  cancelled: "Cancelled",
};

const Clusterings = () => html`
  <${Card} title="Clusterings">
    <${Loaded} from=${useLoad("clusterings", getAll)}>
      ${(all) => all.length
        ? html`<${Table} label="Clusterings" headings=${["Name", "Method", "State", "Started"]}
            rows=${all.map((each) => [
              html`<a href=${link("cluster", "result", each.id)}>${title(each)}</a>`,
              CLUSTERING_METHODS[each.method], STATUSES[each.status], time(each.created_at),
            ])} />`
        : html`<${Hint}>There are none yet.<//>`}
    <//>
  <//>`;

export function ClusterScreen({ parts: [first, id, tab] }) {
  const mayStart = useMay("train");
  if (first === "result") {
    const form = last?.id === id && link("cluster", last.datasetId);
    return html`<${Clustering} key=${id} id=${id} tab=${tab} form=${form} />`;
  }
  return html`
    <${Heading} title="Find groups" />
    ${mayStart && html`
      <${DatasetChooser} screen="cluster" id=${first}>
        ${(dataset) => html`<${ClusteringForm} key=${dataset.id} dataset=${dataset} />`}
      <//>`}
    <${Clusterings} />`;
}
