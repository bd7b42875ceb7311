// Every call to the service. The key lives in this module alone, and is never stored.

let key = "";

/** An RFC 9457 problem: `message` is its `detail`, and `errors` names the fields. */
export class Problem extends Error {
  constructor({ detail, status, errors = [] }) {
    super(detail);
    Object.assign(this, { status, errors });
  }
}

export function useKey(given) {
  if (!/^[ -~]*$/.test(given)) throw new Problem({ detail: "That is no key. Copy it again." });
  key = given;
}

// Relative to the page, so that it also works under a path behind a proxy.
const address = (path) => new URL(`v1/${path}`, document.baseURI).href;

/** GET, or POST when there is a body: FormData as it is, anything else as JSON. */
async function request(path, body, extraHeaders) {
  const headers = { Authorization: `Bearer ${key}`, ...extraHeaders };
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const method = body ? "POST" : "GET";
  const response = await fetch(address(path), { method, headers, body }).catch(() => {
    throw new Problem({ detail: "The service cannot be reached. Try again." });
  });
  if (response.ok) return response;
  // A proxy's error is not JSON.
  const unexplained = () => ({ detail: `The service answered ${response.status}. Try again.` });
  throw new Problem(await response.json().catch(unexplained));
}

export const call = async (...given) => (await request(...given)).json();

/** A link or an image cannot send the key, so reports and charts are fetched, then given a URL. */
export const blobUrl = async (path) => URL.createObjectURL(await (await request(path)).blob());

/** Every item of a list, or null where the key may not read it. */
export async function listAll(path) {
  const items = [];
  try {
    let cursor = null;
    do {
      const page = await call(`${path}?limit=1000${cursor ? `&cursor=${cursor}` : ""}`);
      items.push(...page.items);
      cursor = page.next_cursor;
    } while (cursor);
  } catch (problem) {
    if (problem.status === 403) return null;
    throw problem;
  }
  return items;
}

/** Follow a job to its end. With `wait`, the service answers the moment that it ends. */
export async function follow(path, onProgress) {
  for (;;) {
    const job = await call(`${path}?wait=0.5`);
    if (job.status === "failed") throw new Problem(job.error);
    if (job.status === "succeeded" || job.status === "cancelled") return job;
    onProgress(job);
  }
}

/** A POSIX shell reads nothing inside single quotes, so only the quote itself needs care. */
export function curlLine(path, body) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(address(path))}`,
    '-H "Authorization: Bearer $WSCORE_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body))}`,
  ].join(" \\\n  ");
}
