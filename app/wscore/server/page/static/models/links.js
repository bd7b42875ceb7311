import { link } from "../core/address.js";
import { shortId, title } from "../core/format.js";
import { html } from "../core/html.js";

/** Of a model that was deleted, or that the key may not read, only the id is known. */
export const ModelLink = ({ model }) =>
  model.status ? html`<a href=${link("models", model.id)}>${title(model)}</a>` : shortId(model.id);

export const AliasLinks = ({ names }) =>
  names.map(
    (name) => html`<a class="badge live" href=${link("models", "alias", name)}>${name}</a> `,
  );
