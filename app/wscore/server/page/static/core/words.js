// The API's options under the names that their controls have. The service's messages name an
// option in backticks, and the page shows it as a link to the control.

export const LABELS = new Map(
  Object.entries({
    "read.sheet": "Sheet",
    "read.encoding": "Text encoding",
    "read.separator": "Separator",
    "read.decimal": "Decimal mark",
    "read.percent": "Percentages",
    "read.header_row": "Header row",
    "read.footer_rows": "Rows to skip at the end",
    "read.day_first": "Day comes first",
    "read.missing": "Gap codes",
    "read.types": "Text columns",
    reference: "Reference",
    reference_column: "Reference column",
    class_column: "Class column",
    classes: "Keep rare classes",
    validation_rows: "Rows to validate on",
    target: "Column to predict",
    bad_class: "Class that defaults",
    features: "Inputs",
    categorical: "Numbers that are codes",
    protected: "Protected fields",
    method: "Method",
    priors: "Priors",
    costs: "Costs",
    cutoffs: "Cut-offs",
    population_bad_rate: "Real bad rate, %",
    encoding: "Binning",
    interactions: "Pairs of fields",
    shrinkage: "Shrinkage",
    stepwise: "Stepwise selection",
    weights: "Case weights",
    holdout: "Later loans for validation",
    k: "Number of clusters",
    max_k: "Most clusters to try",
    min_cluster_size: "Smallest cluster",
    label: "Column that names rows",
    linkage: "Linkage",
    metric: "Distance",
    standardize: "Standardise",
    transform: "Skewed amounts",
    profile: "Describe only",
  }),
);

// Remedies that a program and a person carry out in different ways.
const REWORDINGS = [
  [/(?:Add|Put) ([^.`]+?) (?:to|in) `ignore`/g, "Untick $1 under `features`"],
  [/move it to `ignore`/g, "untick it there and under `features`"],
  [/list it in `(features|categorical)`/g, "tick it under `$1`"],
  [/List any that are codes in/g, "Tick any that are codes under"],
  [/`features` can ask for it/g, "tick it under `features` to use it"],
  [/list every class in `classes`/g, "tick `classes`"],
  [/set `shrinkage` to "auto" or a larger number/g, "tick `shrinkage`"],
  [/give the field an empty `special` in `fields`/g, "clear its special codes in the scorecard"],
  [/make the column text in/g, "name the column under"],
  [/`"transform": "log"`/g, "Logarithms, under `transform`,"],
  [/`kmeans`/g, "k-means"],
  [/unless it is in `ignore` or `features`/g, "unless you change `weights`"],
  [/send "force": true/g, "press “Promote all the same”"],
  [/` to true\b/g, "` to Yes"],
  [/` to false\b/g, "` to No"],
  [/"(method|encoding)": "(\w+)"/g, "the `$1` $2"],
];

/** A message in pieces: text at the even positions, and the names of options at the odd ones. */
export const pieces = (message) =>
  REWORDINGS.reduce((text, [old, better]) => text.replace(old, better), message).split(
    /`([a-z_.]+)`/,
  );
