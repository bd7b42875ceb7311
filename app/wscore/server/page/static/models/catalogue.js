// The models, each with the aliases that point to it.

import { getAll } from "../core/api.js";
import { fixed, time, title } from "../core/format.js";
import { useLoad } from "../core/requests.js";

async function readCatalogue(target, options) {
  const [models, aliases] = await Promise.all([
    getAll(target, options),
    getAll("aliases", options),
  ]);
  const byId = new Map(models.map((model) => [model.id, { ...model, aliases: [] }]));
  for (const alias of aliases) byId.get(alias.model_id)?.aliases.push(alias.name);
  return {
    models: [...byId.values()],
    aliases: aliases.map((alias) => ({
      ...alias,
      model: byId.get(alias.model_id) ?? { id: alias.model_id },
    })),
  };
}

export const useCatalogue = (wanted = true) => useLoad(wanted && "models", readCatalogue);

export const METHODS = {
  linear: "Linear",
  quadratic: "Quadratic",
  distance: "Nearest centre",
  fisher: "Fisher",
};

/** Enough to tell apart models that were trained on one file. */
export const describe = (model) =>
  [
    title(model),
    METHODS[model.method],
    model.validation?.auc && `AUC ${fixed(model.validation.auc, 3)}`,
    time(model.created_at),
  ]
    .filter(Boolean)
    .join(" · ");
