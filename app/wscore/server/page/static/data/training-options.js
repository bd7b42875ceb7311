// The options of training that are folded away, and how they become the API's.

import { html } from "../core/html.js";
import { numberIn, shareIn } from "../core/numbers.js";
import { METHODS } from "../models/catalogue.js";
import { Checkbox, Checkboxes } from "../parts/choices.js";
import { Fields, Group, Select, Text } from "../parts/fields.js";
import { Fold } from "../parts/layout.js";
import { NumberField, PercentField, wholeNumber } from "../parts/number-fields.js";

const MOST_CLASSES_WITH_COSTS = 5;
const ENCODINGS = [
  ["plain", "None: plain numbers"],
  ["woe", "Weight of evidence"],
  ["boosted", "Boosted steps"],
  ["auto", "Best for the data"],
];

/** Each way to be wrong: the true class, the class decided, and the name of its cost's field. */
const mistakes = (classes) =>
  classes.flatMap((actual) =>
    classes
      .filter((decided) => decided !== actual)
      .map((decided) => ({ actual, decided, name: JSON.stringify(["cost", actual, decided]) })),
  );

function Costs({ classes, badClass }) {
  const label = ({ actual, decided }) => {
    if (badClass === null) return `Taking ${actual} for ${decided}`;
    return actual === badClass ? "Approving a bad loan" : "Refusing a good loan";
  };
  return html`
    <${Group} name="costs" hint="What each mistake costs, in any unit. Only the ratio matters.">
      <${Fields}>
        ${mistakes(classes).map((mistake) => html`
          <${NumberField} name=${mistake.name} label=${label(mistake)} placeholder="1" />`)}
      <//>
    <//>`;
}

const names = (dataset, wanted) => dataset.columns.filter(wanted).map(({ name }) => name);

export function LendingOptions({ dataset, target, classes, badClass, values }) {
  const dates = names(dataset, ({ type }) => type === "date");
  const mayProtect = (column) => column.name !== target && usableColumn(column);
  const required = Boolean(values.approve || values.decline);
  return html`
    <${Fold} title="Lending policy: protected fields, costs and cut-offs">
      <${Checkboxes} name="protected"
        hint="They never enter the score. The report compares approval across their groups."
        choices=${names(dataset, mayProtect).map((name) => [name])} />
      <${Costs} classes=${classes} badClass=${badClass} />
      <${Group} name="cutoffs"
        hint="Probabilities of default. Between the two, a person decides.">
        <${Fields}>
          <${PercentField} name="approve" label="Approve below, %" required=${required} />
          <${PercentField} name="decline" label="Decline above, %" required=${required} />
          <${PercentField} name="population_bad_rate" placeholder="The file's"
            hint="If bad loans were oversampled" />
        <//>
      <//>
      ${dates.length > 0 && html`
        <${Fields}>
          <${Select} name="holdout" blank="None" choices=${dates}
            hint="The column that dates a loan" />
          ${values.holdout && html`
            <${Text} name="from" type="date" label="Held out from" required />`}
        <//>`}
    <//>`;
}

const usableColumn = (column) => !column.identifier && column.type !== "date";

export function MethodOptions({ dataset, target, classes, badClass, inputs, values }) {
  const numbers = names(
    dataset,
    (column) => column.type === "number" && column.name !== target && usableColumn(column),
  );
  const tickedNumbers = inputs.filter(
    ([name]) => numbers.includes(name) && values.features.includes(name),
  );
  const offersCosts =
    badClass === null && classes.length > 0 && classes.length <= MOST_CLASSES_WITH_COSTS;
  const priors = [
    ["equal", "Equal"],
    ["proportional", "Proportional to the data"],
    ...(classes.length ? [["own", "My own"]] : []),
  ];
  return html`
    <${Fold} title="Method and priors">
      <${Fields}>
        <${Select} name="method" blank=${METHODS.linear}
          choices=${Object.entries(METHODS).slice(1)} />
        <${Select} name="encoding" blank="Automatic" choices=${ENCODINGS} />
        <${Select} name="weights" blank="None" choices=${numbers} />
        <${NumberField} name="validation_rows" placeholder="Automatic" check=${wholeNumber} />
        <${Select} name="priors" blank="Automatic" choices=${priors} />
        ${values.priors === "own" && classes.map((label) => html`
          <${PercentField} name="prior ${label}" label="Prior of ${label}, %" required />`)}
      <//>
      <div class="choices">
        <${Checkbox} name="stepwise" /><${Checkbox} name="shrinkage" />
        ${classes.length > 2 && html`<${Checkbox} name="classes" />`}
        ${badClass !== null && html`<${Checkbox} name="interactions" />`}
      </div>
      ${offersCosts && html`<${Costs} classes=${classes} badClass=${null} />`}
      <${Checkboxes} name="categorical" hint="Each value is then a category of its own."
        choices=${tickedNumbers.map(([name]) => [name])} />
    <//>`;
}

function costs(values, classes) {
  const all = classes.length <= MOST_CLASSES_WITH_COSTS ? mistakes(classes) : [];
  if (!all.some(({ name }) => values[name]?.trim())) return undefined;
  const of = (label) =>
    all
      .filter(({ actual }) => actual === label)
      .map(({ decided, name }) => [decided, numberIn(values[name]) ?? 1]);
  return Object.fromEntries(classes.map((label) => [label, Object.fromEntries(of(label))]));
}

/** What is left undefined keeps the service's default. */
export function trainingOptions(values, { classes, badClass, protectedNames, inputs }) {
  const ownPriors = () =>
    Object.fromEntries(classes.map((label) => [label, shareIn(values[`prior ${label}`])]));
  const isInput = (name) =>
    values.features.includes(name) && inputs.some(([input]) => input === name);
  const lending = badClass !== null && {
    bad_class: badClass,
    protected: protectedNames,
    cutoffs: values.approve?.trim()
      ? { approve: shareIn(values.approve), decline: shareIn(values.decline) }
      : undefined,
    population_bad_rate: shareIn(values.population_bad_rate),
    holdout: values.holdout ? { column: values.holdout, from: values.from } : undefined,
    interactions: values.interactions ? "auto" : undefined,
  };
  return {
    method: values.method || undefined,
    encoding: values.encoding || undefined,
    weights: values.weights || undefined,
    priors: values.priors === "own" ? ownPriors() : values.priors || undefined,
    costs: costs(values, classes),
    classes: values.classes && classes.length > 2 ? classes.toSorted() : undefined,
    validation_rows: numberIn(values.validation_rows),
    stepwise: values.stepwise || undefined,
    shrinkage: values.shrinkage ? "auto" : undefined,
    categorical: values.categorical?.filter(isInput),
    ...lending,
  };
}
