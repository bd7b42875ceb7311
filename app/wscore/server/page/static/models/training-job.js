// A training job, which leads to its model once it has succeeded.

import { redirect } from "../core/address.js";
import { path } from "../core/api.js";
import { html, useEffect } from "../core/html.js";
import { isRunning, useJob } from "../core/requests.js";
import { Job } from "../parts/job.js";

/** `tab` is the part of the new model to show. */
export function useTraining(id, tab) {
  const job = useJob(id && path`jobs/${id}`);
  const modelId = job.data?.result?.model_id;
  useEffect(() => {
    if (modelId) redirect("models", modelId, tab);
  }, [modelId]);
  return { ...job, id, running: Boolean(id) && !job.problem && (!job.data || isRunning(job.data)) };
}

export const TrainingJob = ({ job }) =>
  job.id && html`<${Job} job=${job} label="Training">${() => null}<//>`;
