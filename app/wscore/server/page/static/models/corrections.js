// The controls that correct one field of a scorecard, and the training options that they make.

import { html, useLayoutEffect, useRef } from "../core/html.js";
import { listIn, numberIn, spelling } from "../core/numbers.js";
import { reveal } from "../parts/feedback.js";
import { Fields, Group, Select, Text } from "../parts/fields.js";
import { NumberField, NumberList } from "../parts/number-fields.js";

const DIRECTIONS = [
  ["rising", "Rises with it"],
  ["falling", "Falls with it"],
  ["any", "Goes either way"],
];

const isNumber = (field) => field.feature.type === "number";
const levelRows = (field) => field.rows.filter(({ kind }) => kind === "level");
const spelt = (values = []) =>
  values.map((value) => (typeof value === "number" ? spelling(value) : value)).join("; ");

/** What the controls hold before any correction. Levels with equal points are in one group. */
export function presentValues(field) {
  const { id, rows, options } = field;
  const levels = levelRows(field);
  const points = [...new Set(levels.map((row) => row.points))];
  return {
    [`${id} edges`]: spelt(
      rows.filter(({ kind, low }) => kind === "range" && low !== null).map(({ low }) => low),
    ),
    [`${id} direction`]: options.direction ?? "",
    [`${id} special`]: spelt(isNumber(field) ? field.feature.special : []),
    [`${id} min`]: spelt([options.min ?? ""]),
    [`${id} max`]: spelt([options.max ?? ""]),
    [`${id} label`]: options.label ?? "",
    ...Object.fromEntries(
      levels.map((row, index) => [`${id} group ${index}`, `${points.indexOf(row.points) + 1}`]),
    ),
  };
}

export function Corrections({ field }) {
  const { id } = field;
  const element = useRef();
  useLayoutEffect(() => reveal(element.current), []);
  return html`
    <div class="corrections" ref=${element}>
      ${isNumber(field)
        ? html`<${NumberList} name="${id} edges" label="Edges" placeholder="Automatic"
            hint="Where each new bin starts, with ; between them" />`
        : html`
          <${Group} label="Groups" hint="Levels with the same group number share their points.">
            <${Fields}>
              ${levelRows(field).map(({ bin }, index) => html`
                <${Text} name="${id} group ${index}" label=${bin} required />`)}
            <//>
          <//>`}
      <${Fields}>
        ${isNumber(field) && html`
          <${Select} name="${id} direction" label="Risk" blank="Automatic" choices=${DIRECTIONS} />
          <${NumberList} name="${id} special" label="Special codes"
            hint="Such as 999; each gets its own bin" />
          <${NumberField} name="${id} min" label="Least allowed" />
          <${NumberField} name="${id} max" label="Most allowed" />`}
        <${Text} name="${id} label" label="Name in reasons" placeholder=${field.feature.name} />
      <//>
    </div>`;
}

/** A field's entry in `fields`. Edges and groups that were not touched are still worked out. */
function fieldOptions(field, values) {
  const present = presentValues(field);
  const value = (name) => values[`${field.id} ${name}`].trim();
  const isChanged = (name) => value(name) !== present[`${field.id} ${name}`];
  const numbers = (name) =>
    value(name) ? listIn(value(name)).map((text) => numberIn(text)) : undefined;
  const options = { ...field.options, label: value("label") || undefined };
  if (isNumber(field)) {
    if (isChanged("edges")) options.edges = numbers("edges")?.sort((a, b) => a - b);
    // With `edges`, the service no longer looks for codes itself.
    if (isChanged("edges") || isChanged("special")) options.special = numbers("special") ?? [];
    return {
      ...options,
      direction: value("direction") || undefined,
      min: numberIn(value("min")),
      max: numberIn(value("max")),
    };
  }
  const levels = levelRows(field).map(({ bin }) => bin);
  if (levels.some((_, index) => isChanged(`group ${index}`))) {
    options.groups = [...Map.groupBy(levels, (_, index) => value(`group ${index}`)).values()];
  }
  return options;
}

/** A derived model has a policy and costs of its own, in place of those it was trained with. */
function derivedPolicy({ classes, bad_class: bad, credit: { policy, costs } }) {
  const good = classes.find((label) => label !== bad);
  return {
    ...policy,
    costs: costs && {
      [bad]: { [good]: costs.approve_bad, [bad]: costs.refuse_bad },
      [good]: { [good]: costs.approve_good, [bad]: costs.refuse_good },
    },
  };
}

/** The model's own training options, with the corrections of the `changed` fields. */
export function correctedOptions(model, changed, values) {
  const { options, dataset_id } = model.training;
  const corrections = changed.map((field) => [field.feature.name, fieldOptions(field, values)]);
  return {
    ...options,
    ...(model.derived_from && derivedPolicy(model)),
    dataset_id,
    name: model.name,
    fields: { ...options.fields, ...Object.fromEntries(corrections) },
  };
}
