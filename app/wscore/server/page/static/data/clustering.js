// One clustering, running or finished.

import { redirect } from "../core/address.js";
import { path } from "../core/api.js";
import { count, fixed, number, time, title } from "../core/format.js";
import { html } from "../core/html.js";
import { useJob } from "../core/requests.js";
import { useMay } from "../core/session.js";
import { Delete, Notes } from "../parts/feedback.js";
import { Chart, Downloads, Report, filenameOf } from "../parts/files.js";
import { Job } from "../parts/job.js";
import { Bar, Card, Heading, Hint, Table, Tabs } from "../parts/layout.js";

export const CLUSTERING_METHODS = {
  kmeans: "k-means",
  hierarchical: "Hierarchical",
  density: "Density",
  mixture: "Mixture",
};
const TABS = [
  ["", "Clusters"],
  ["report", "Report"],
];
const MOST_LISTED = 30;

/** The columns that were only to be described, with a column of means for each cluster. */
function Profile({ profile: { features, means, overall } }) {
  const listed = means.slice(0, MOST_LISTED);
  const shown = (mean) => mean !== null && number(mean, 3);
  const rows = features.map((name, at) => [
    name,
    shown(overall[at]),
    ...listed.map((own) => shown(own[at])),
  ]);
  return html`
    <${Card} title="Means by cluster">
      <${Table} label="Means" figures=${1} rows=${rows}
        headings=${["Column", "All rows", ...listed.map((_, index) => index + 1)]} />
    <//>`;
}

function Clusters({ target, named, clustering: { options, result } }) {
  const rows = result.sizes.reduce((sum, size) => sum + size, result.noise);
  const row = (name, size, description, stability) => [
    name,
    description,
    number(size),
    html`<${Bar} share=${size / rows} />`,
    fixed(stability, 2),
  ];
  const listed = result.sizes
    .slice(0, MOST_LISTED)
    .map((size, index) =>
      row(index + 1, size, result.description?.[index], result.stability?.[index]),
    );
  return html`
    <${Card} title=${result.real_groups === false ? "No real groups" : count(result.k, "cluster")}>
      <div class="clusters">
        <${Table} label="Clusters" figures=${2}
          headings=${["Cluster", "What sets it apart", "Rows", "Share", "Stability"]}
          rows=${result.noise ? [...listed, row("None", result.noise)] : listed} />
      </div>
      ${result.k > MOST_LISTED && html`<${Hint}>These are the ${MOST_LISTED} largest.<//>`}
      <${Notes} texts=${result.notes} />
      ${useMay("train") && html`
        <div class="actions">
          <${Downloads} from="${target}/labels" of=${named} ending="-clusters" />
        </div>`}
    <//>
    ${result.profile && html`<${Profile} profile=${result.profile} />`}
    <${Card}>
      ${options.method === "hierarchical"
        ? html`<${Chart} from="${target}/charts/dendrogram.svg"
            alt="The tree of merges, coloured by cluster" />`
        : html`<${Chart} from="${target}/charts/scatter.svg"
            alt="The rows in two dimensions, coloured by cluster" />`}
    <//>`;
}

/** `form` is the address of the form that started it, if that is known. */
export function Clustering({ id, tab = "", form }) {
  const target = path`clusterings/${id}`;
  const job = useJob(target);
  const mayDelete = useMay("train");
  const options = job.data?.options;
  const named = { id, name: options?.name };
  return html`
    <${Heading} title=${options ? title(named) : "Clustering"}
      about=${options &&
        `${CLUSTERING_METHODS[options.method]} clustering · ${time(job.data.created_at)}`}>
      ${form && html`<a class="button quiet" href=${form}>Change the options</a>`}
      ${options && mayDelete && html`
        <${Delete} target=${target} onDeleted=${() => redirect("cluster")}
          confirm="Delete the clustering ${title(named)}?" />`}
    <//>
    <${Job} job=${job} label="Clustering">
      ${(clustering) => html`
        <${Tabs} label="Parts of the clustering" base=${["cluster", "result", id]}
          tabs=${TABS} current=${tab} />
        ${tab === "report"
          ? html`<${Report} from="${target}/report"
              filename=${filenameOf(named, "-report.html")} />`
          : html`<${Clusters} target=${target} named=${named} clustering=${clustering} />`}`}
    <//>`;
}
