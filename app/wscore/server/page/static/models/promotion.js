// Making a model live under an alias.

import { go } from "../core/address.js";
import { path, put } from "../core/api.js";
import { shortId, title } from "../core/format.js";
import { html } from "../core/html.js";
import { Action, Loaded } from "../parts/feedback.js";
import { Fields, Select, Text } from "../parts/fields.js";
import { Form, useForm } from "../parts/form.js";
import { Card, Hint } from "../parts/layout.js";

// No alias can have this name.
const NEW = " ";

function PromotionForm({ model, aliases }) {
  async function promote(options, extra) {
    await put(path`aliases/${name}`, { model_id: model.id, ...extra }, options);
    go("models", "alias", name);
  }
  const form = useForm({}, (_, options) => promote(options));
  const isNew = form.values.alias === NEW || aliases.length === 0;
  const name = (isNew ? form.values.newAlias?.trim() : form.values.alias) ?? "";
  const replaced = aliases.find((alias) => alias.name === name);
  const others = aliases.filter((alias) => alias.model_id !== model.id).map((alias) => alias.name);
  const wasRefused = form.problem?.code === "incompatible_model" && form.sent === form.values;
  const force =
    wasRefused &&
    html`
    <${Action} look="quiet danger"
      confirm="Point ${name} to ${title(model)}, though its callers may fail?"
      work=${(options) => promote(options, { force: true })}>Promote all the same<//>`;
  return html`
    <${Form} form=${form} label="Promotion" submit="Promote" actions=${force}>
      <${Fields}>
        ${aliases.length > 0 && html`
          <${Select} name="alias" label="Alias" required=${!isNew} blank="Choose…"
            choices=${[...others, [NEW, "A new alias…"]]} />`}
        ${isNew && html`
          <${Text} name="newAlias" errorName="name" label="New alias" required
            hint="Such as loans" />`}
      <//>
      ${replaced && html`
        <p class="notice">
          From then on, this model decides for ${name} in place of ${shortId(replaced.model_id)}.
          You can roll that back.
        </p>`}
    <//>`;
}

export const Promotion = ({ model, aliases }) => html`
  <${Card} title="Make this model live">
    <${Hint}>
      Officers and programs score by an alias, so the model behind it can change without them.
    <//>
    <${Loaded} from=${aliases}>
      ${(data) => html`<${PromotionForm} model=${model} aliases=${data} />`}
    <//>
  <//>`;
