// Signing in, and showing the step that the address names.

import { listAll, useKey } from "./api.js";
import "./clustering.js";
import { offerDatasets } from "./data.js";
import { offerModels } from "./scoring.js";
import "./training.js";
import { find, onSubmit } from "./view.js";

const form = find("#sign-in");
const links = [...document.querySelectorAll("nav a")];

function showStep() {
  const asked = links.find((link) => link.hash === location.hash && !link.hidden) ?? links[0];
  for (const link of links) {
    link.ariaCurrent = link === asked ? "page" : null;
    find(link.hash).hidden = link !== asked;
  }
  find("#data").hidden = asked === links[0];
}

onSubmit(form, async () => {
  useKey(form.elements.key.value.trim());
  const [models, datasets] = await Promise.all([listAll("models"), listAll("datasets")]);
  // A key that may not list datasets may not train or cluster either.
  for (const link of links.slice(1)) link.hidden = !datasets;
  if (datasets) offerDatasets(datasets);
  if (datasets && !models.length) location.hash = "#train";
  await offerModels(models);

  form.reset();
  form.hidden = true;
  find("nav").hidden = find("#sign-out").hidden = false;
  addEventListener("hashchange", showStep);
  showStep();
  find("nav [aria-current]").focus();
});

find("#sign-out").onclick = () => location.reload();
