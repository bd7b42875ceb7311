// The three ways in which a screen talks to the service: it loads, acts, or follows a job.
// Each hands out an answer only for what is being asked now, so a late one is never shown.

import { Problem, get, withQuery } from "./api.js";
import { useLayoutEffect, useRef, useState } from "./html.js";

const RETRY_MILLISECONDS = 1500;

/** Run `start` for each new `target`. What it publishes is dropped once the target has changed. */
function useAnswer(target, start) {
  const [answer, setAnswer] = useState({});
  const [attempt, setAttempt] = useState(0);
  useLayoutEffect(() => {
    if (!target) return;
    const controller = new AbortController();
    const { signal } = controller;
    const publish = (fields) => signal.aborted || setAnswer({ target, ...fields });
    start(publish, signal).catch((problem) => publish({ problem }));
    return () => controller.abort();
  }, [target, attempt]);
  const reload = () => {
    setAnswer((old) => ({ ...old, problem: null }));
    setAttempt((count) => count + 1);
  };
  return { ...(answer.target === target && answer), reload };
}

/** `{data, problem, reload}` for a path under /v1. Nothing is asked while `target` is empty. */
export const useLoad = (target, read = get) =>
  useAnswer(target, async (publish, signal) => publish({ data: await read(target, { signal }) }));

export const isRunning = (job) => job.status === "queued" || job.status === "running";

/** As `useLoad`, until a job or clustering ends. `outOfTouch` is set while its polls fail. */
export const useJob = (target) =>
  useAnswer(target, async (publish, signal) => {
    let data;
    while (!signal.aborted && (!data || isRunning(data))) {
      try {
        // With `wait`, the service answers the moment that the job ends.
        data = await get(withQuery(target, { wait: data && 1 }), { signal });
        publish({ data });
      } catch (problem) {
        if (!problem.transient) throw problem;
        publish({ data, outOfTouch: true });
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  });

/** Runs `work({signal})` on demand, one at a time. The work ends with its component. */
export function useAction(work) {
  const [state, setState] = useState({});
  const running = useRef(null);
  const end = (outcome) => {
    running.current?.abort();
    running.current = null;
    setState(outcome);
  };
  useLayoutEffect(() => () => running.current?.abort(), []);

  async function run(...given) {
    if (running.current) return;
    const { signal } = (running.current = new AbortController());
    setState({ busy: true });
    let outcome;
    try {
      outcome = { result: await work({ signal }, ...given) };
    } catch (problem) {
      outcome = { problem };
    }
    if (!signal.aborted) end(outcome);
  }

  const detail = "You stopped waiting. The service may have done it all the same.";
  return {
    ...state,
    run,
    stop: () => end({ problem: new Problem({ detail }) }),
    clear: () => end({}),
  };
}
