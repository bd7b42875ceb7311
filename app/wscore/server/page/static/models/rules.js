// The rules that decline or refer an applicant whatever the score.

import { fieldLabel } from "../core/format.js";
import { html, useLayoutEffect, useRef } from "../core/html.js";
import { listIn, numberIn, spelling } from "../core/numbers.js";
import { useMay } from "../core/session.js";
import { Checkbox } from "../parts/choices.js";
import { reveal } from "../parts/feedback.js";
import { Fields, Group, Select, Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Button, Card, Hint } from "../parts/layout.js";
import { NumberField } from "../parts/number-fields.js";
import { derive } from "./deriving.js";

const TESTS = { below: "is below", above: "is above", in: "is one of", missing: "is not given" };
const OUTCOMES = [
  ["decline", "Decline"],
  ["refer", "Refer"],
];

/** The values of the form. `rules` numbers the rules that are there, since some may be removed. */
function presentValues({ rules, unseen }) {
  const values = { rules: rules.map((_, index) => index), made: rules.length };
  rules.forEach((rule, index) => {
    const test = Object.keys(TESTS).find((name) => (rule[name] ?? false) !== false);
    const value =
      test === "in" ? rule.in.join("; ") : test === "missing" ? "" : spelling(rule[test]);
    for (const [name, held] of Object.entries({ ...rule, test, value }))
      values[`${index} ${name}`] = held;
  });
  return { ...values, refersUnseen: unseen === "refer" };
}

function ruleOf(values, index) {
  const held = (name) => values[`${index} ${name}`];
  const test = held("test");
  const value = test === "missing" || (test === "in" ? listIn : numberIn)(held("value"));
  return {
    feature: held("feature"),
    [test]: value,
    outcome: held("outcome"),
    text: held("text"),
    code: held("code") ?? undefined,
  };
}

function Rule({ index, place, isNew, test, features, onRemove }) {
  const element = useRef();
  useLayoutEffect(() => {
    if (isNew) reveal(element.current);
  }, []);
  const name = (part) => `${index} ${part}`;
  return html`
    <${Group} ref=${element} class="group rule" label="Rule ${place}">
      <${Fields}>
        <${Select} name=${name("feature")} label="When" required blank="Choose…"
          choices=${features.map((feature) => [feature.name, fieldLabel(feature)])} />
        <${Select} name=${name("test")} label="Test" choices=${Object.entries(TESTS)} />
        ${test === "in"
          ? html`<${Text} name=${name("value")} label="Values" required
              hint="With ; between them" />`
          : test !== "missing" && html`
              <${NumberField} name=${name("value")} label="Value" required />`}
        <${Select} name=${name("outcome")} label="Then" choices=${OUTCOMES} />
      <//>
      <${Text} name=${name("text")} label="Reason that is given" required />
      <${Button} class="quiet danger" onClick=${onRemove}>Remove rule ${place}<//>
    <//>`;
}

export function Rules({ model }) {
  const present = presentValues(model.credit.policy);
  const form = useForm(present, (values, options) => {
    const rules = values.rules.map((index) => ruleOf(values, index));
    const unseen = values.refersUnseen ? "refer" : "refuse";
    return derive(model, { rules, unseen }, "rules", options);
  });
  const { rules, made } = form.values;
  const mayDerive = useMay("train");
  const changed = JSON.stringify(form.values) !== JSON.stringify(present);
  const add = () =>
    form.update({
      rules: [...rules, made],
      made: made + 1,
      [`${made} test`]: "below",
      [`${made} outcome`]: "decline",
    });
  return html`
    <${Card} title="Rules">
      <${Hint}>A rule declines or refers an applicant whatever the score.<//>
      ${rules.length === 0 && html`<p>This model has no rules.</p>`}
      <${Form} form=${form} label="Rules" submit=${changed && "Save as a new model"}
        disabled=${!mayDerive}>
        ${rules.map((index, place) => html`
          <${Rule} key=${index} index=${index} place=${place + 1} isNew=${index >= present.made}
            test=${form.values[`${index} test`]} features=${model.features}
            onRemove=${() => form.update({ rules: rules.filter((other) => other !== index) })} />`)}
        <div class="actions">${mayDerive && html`<${Button} onClick=${add}>Add a rule<//>`}</div>
        <${Checkbox} name="refersUnseen"
          label="Refer a level or gap that training never saw, rather than refuse to score it" />
      <//>
    <//>`;
}
