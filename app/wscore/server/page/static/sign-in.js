// The key stays in memory, unless its user asks this tab to keep it.

import { Problem, get, setKey } from "./core/api.js";
import { html, useEffect } from "./core/html.js";
import { Checkbox } from "./parts/choices.js";
import { Text } from "./parts/fields.js";
import { Form, useForm } from "./parts/form.js";
import { Hint } from "./parts/layout.js";

const STORED_KEY = `wscore key ${location.pathname}`;
let storage;
try {
  storage = sessionStorage;
} catch {
  // A browser that blocks cookies refuses it. The key is then kept in memory alone.
}
// Signing out reloads the page, so only a refused key brings this form back.
let wasSignedIn = false;

/** The reload also clears any application that was being typed. */
export function signOut() {
  storage?.removeItem(STORED_KEY);
  history.replaceState(null, "", location.pathname);
  location.reload();
}

/** Tells `onChange` of the caller, and of null once the service refuses their key. */
export function SignIn({ onChange }) {
  const stored = storage?.getItem(STORED_KEY);
  const form = useForm({ key: stored, keep: Boolean(stored) }, async (values, options) => {
    const key = values.key.trim();
    const unknown = new Problem({ detail: "The service does not know this key. Copy it again." });
    if (!/^[ -~]+$/.test(key)) throw unknown;
    setKey(key, () => {
      storage?.removeItem(STORED_KEY);
      onChange(null);
    });
    const caller = await get("keys/me", options).catch((problem) => {
      throw problem.status === 401 ? unknown : problem;
    });
    if (values.keep) storage?.setItem(STORED_KEY, key);
    wasSignedIn = true;
    onChange(caller);
  });
  useEffect(() => {
    if (stored) form.run();
    else document.querySelector("input").focus();
  }, []);

  return html`
    <section class="card sign-in">
      <h1>Decide, and see why</h1>
      <${Hint}>
        Score an application, train a model on your own file, or find groups among clients.
      <//>
      ${wasSignedIn && html`
        <p class="notice" role="alert">Your key has expired or was revoked.</p>`}
      <${Form} form=${form} label="Sign in" submit="Sign in">
        <${Text} name="key" label="API key" type="password" required
          hint="The first key is in admin.key, in the service's data folder." />
        <${Checkbox} name="keep" label="Stay signed in until this tab is closed" />
      <//>
    </section>`;
}
