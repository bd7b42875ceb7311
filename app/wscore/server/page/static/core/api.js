// Every call to the service.

const DEADLINE_SECONDS = 30;
const TRANSIENT = [undefined, 408, 429, 500, 502, 503, 504];

let key = "";
let onKeyRefused = () => {};

/** An RFC 9457 problem: `message` is its `detail`. It has no `status` if no answer came. */
export class Problem extends Error {
  constructor({ detail, status, code, errors = [] }) {
    super(detail);
    Object.assign(this, { status, code, errors, transient: TRANSIENT.includes(status) });
  }
}

export function setKey(given, onRefused) {
  [key, onKeyRefused] = [given, onRefused];
}

/** A template tag that escapes each value: path`models/${name}/schema`. */
export const path = (strings, ...values) =>
  String.raw({ raw: strings }, ...values.map(encodeURIComponent));

/** A path with a query, less the parameters that have no value. */
export function withQuery(target, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length
    ? `${target}${target.includes("?") ? "&" : "?"}${new URLSearchParams(given)}`
    : target;
}

// Relative to the page, so that it also works under a proxy's path prefix.
const url = (target) => new URL(`v1/${target}`, document.baseURI).href;

async function problemIn(response) {
  const { status } = response;
  const explained = await response.json().catch(() => null);
  if (typeof explained?.detail === "string") return new Problem({ ...explained, status });
  const detail =
    status === 413
      ? "A proxy in front of the service refused this as too large."
      : `The service is not answering properly (error ${status}).`;
  return new Problem({ detail, status });
}

/** Files may take any time, in either direction. Everything else has a deadline. */
async function request(method, target, { body, headers, signal, asFile = false } = {}) {
  const isUpload = body instanceof FormData;
  const deadline = !asFile && !isUpload && AbortSignal.timeout(1000 * DEADLINE_SECONDS);
  headers = { Authorization: `Bearer ${key}`, ...headers };
  if (body && !isUpload) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    signal = AbortSignal.any([signal, deadline].filter(Boolean));
    response = await fetch(url(target), { method, headers, body, signal });
    if (response.status === 204) return null;
    if (response.ok) return await (asFile ? response.blob() : response.json());
  } catch {
    throw new Problem({
      detail: deadline.aborted
        ? `The service did not answer in ${DEADLINE_SECONDS} seconds.`
        : "The service cannot be reached.",
    });
  }
  if (response.status === 401) onKeyRefused();
  throw await problemIn(response);
}

export const get = (target, options) => request("GET", target, options);
export const getFile = (target, options) => get(target, { ...options, asFile: true });
export const post = (target, body, options) => request("POST", target, { ...options, body });
export const put = (target, body, options) => request("PUT", target, { ...options, body });
export const remove = (target, options) => request("DELETE", target, options);

/** Every item of a list. */
export async function getAll(target, options) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(withQuery(target, { limit: 1000, cursor }), options);
    items.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return items;
}

/** The body of an upload: the file, its options, and any other fields that have a value. */
export function upload(file, options, fields = {}) {
  const body = new FormData();
  body.set("options", JSON.stringify(options));
  for (const [name, value] of Object.entries(fields)) if (value) body.set(name, value);
  body.set("file", file);
  return body;
}

export const AS_JOB = { Prefer: "respond-async" };

/** Makes `Idempotency-Key` headers: the same one for as long as the same thing is being sent. */
export function idempotencyKeys() {
  let last = {};
  return (...what) => {
    if (!last.what || what.some((part, index) => part !== last.what[index])) {
      // `crypto.randomUUID` is missing from pages that are served without TLS.
      last = { what, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    return { "Idempotency-Key": last.key };
  };
}

/** A POSIX shell reads nothing inside single quotes, so only the quote itself needs care. */
export function curlLine(target, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(url(target))}`,
    '-H "Authorization: Bearer $WSCORE_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body))}`,
  ].join(" \\\n  ");
}
