// A stored model never changes, so a change of policy is saved as a new one.

import { go } from "../core/address.js";
import { post } from "../core/api.js";

/** Save `model` with `changes`, and show the same `tab` of the new model. */
export async function derive(model, changes, tab, options) {
  const name = changes.name?.trim() || model.name;
  const derived = await post(`models/${model.id}/derive`, { ...changes, name }, options);
  go("models", derived.id, tab);
}
