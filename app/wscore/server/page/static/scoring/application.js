// The application form, generated from a model's input schema.

import { curlLine, idempotencyKeys, path, post } from "../core/api.js";
import { fieldLabel, number } from "../core/format.js";
import { html, useLayoutEffect, useRef, useState } from "../core/html.js";
import { numberIn } from "../core/numbers.js";
import { Decision } from "../decisions/decision.js";
import { Fields, Select, Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Button, Card, Empty, Fold, Hint } from "../parts/layout.js";
import { NumberField } from "../parts/number-fields.js";

// Both outlive the form, so that a change of model or screen loses neither what was typed nor the
// means to retry it safely.
let draft = {};
let idempotencyKey = idempotencyKeys();

// A number that the score leaves out is still checked against its range, or by a rule.
const isAsked = (feature) => feature.used || feature.low !== null || Boolean(feature.policy);
const isRequired = (feature) => feature.used && !feature.nullable && !feature.policy?.gap;
const levelsOf = ({ levels, policy }) => [...(levels ?? []), ...(policy?.levels ?? [])];
const nameOf = (feature) => `${feature.type} ${feature.name}`;

function valueOf(feature, values) {
  const text = values[nameOf(feature)] ?? "";
  if (feature.type === "number") return numberIn(text, feature.percent) ?? null;
  // The draft may hold a level of another model's.
  return (feature.policy?.other_levels || levelsOf(feature).includes(text)) && text ? text : null;
}

function Input({ feature }) {
  const required = isRequired(feature);
  const field = {
    name: nameOf(feature),
    label: fieldLabel(feature),
    errorName: feature.name,
    required,
  };
  const placeholder = required ? "" : "Not given";
  if (feature.type === "category") {
    const levels = levelsOf(feature);
    return feature.policy?.other_levels
      ? html`<${Text} ...${field} placeholder=${placeholder} suggestions=${levels} />`
      : html`<${Select} ...${field} blank=${placeholder || "Choose…"} choices=${levels} />`;
  }
  const { low, high } = feature;
  const range = low !== null && `${number(low, 4)} to ${number(high, 4)}`;
  const isCode = (value) => [...feature.special, ...feature.gaps].map(Number).includes(value);
  const warn = (value) =>
    range && (value < low || value > high) && !isCode(value) && `Training saw only ${range}.`;
  return html`
    <${NumberField} ...${field} percent=${feature.percent} placeholder=${placeholder} warn=${warn}
      hint=${range} />`;
}

/** `onMoved` is told when an alias turns out to name another model than the form was made for. */
export function Application({ model, schema, onMoved }) {
  const features = schema.features.filter(isAsked);
  const target = path`models/${model}/score`;
  // Opened again after a promotion, the form asks the new model rather than retrying the old one.
  const [openedFor] = useState(schema.model_id);
  const bodyOf = (values) => ({
    features: Object.fromEntries(
      features.map((feature) => [feature.name, valueOf(feature, values)]),
    ),
    reference: values.reference?.trim() || undefined,
  });
  const form = useForm(draft, async (values, options) => {
    const body = bodyOf(values);
    const headers = idempotencyKey(target, openedFor, JSON.stringify(body));
    const answer = await post(target, body, { ...options, headers });
    if (answer.model_id !== schema.model_id) onMoved();
    return answer;
  });
  const columns = useRef();
  useLayoutEffect(() => {
    draft = form.values;
  }, [form.values]);
  useLayoutEffect(() => {
    if (form.result) columns.current.querySelector(".verdict").scrollIntoView({ block: "nearest" });
  }, [form.result]);

  function startAgain() {
    // The next applicant may give the very same answers.
    idempotencyKey = idempotencyKeys();
    form.reset();
    columns.current.querySelector("input, select").focus();
  }
  const answer = form.result;
  return html`
    <div class="columns" ref=${columns}>
      <${Card}>
        <${Form} form=${form} label="Application" submit="Score"
          actions=${html`<${Button} onClick=${startAgain}>New application<//>`}>
          <${Fields}>
            ${features.map((feature) => html`<${Input} key=${feature.name} feature=${feature} />`)}
            <${Text} name="reference" placeholder="Optional" hint="To find the decision by" />
          <//>
        <//>
        ${form.problem?.transient && html`
          <${Hint}>It is safe to press Score again: the application is recorded only once.<//>`}
        <${Fold} title="The same call with curl">
          <pre tabindex="0">${curlLine(target, bodyOf(form.values))}</pre>
        <//>
      <//>
      <div aria-live="polite">
        ${answer
          ? html`<${Decision} answer=${answer} schema=${schema}
              alias=${model !== answer.model_id && model} />`
          : html`<${Empty}>${form.busy ? "Scoring…" : "Fill in the form and press Score."}<//>`}
      </div>
    </div>`;
}
