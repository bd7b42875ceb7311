// A form holds its values and one action. Its fields find both through a context, by their names.

import { createContext, html, useLayoutEffect, useRef, useState } from "../core/html.js";
import { useAction } from "../core/requests.js";
import { Alert, BusyButton, reveal } from "./feedback.js";

export const FormState = createContext(null);

/** `submit(values, {signal})` does the work. Its `result` is given only for the values it had. */
export function useForm(initial, submit) {
  const [values, setValues] = useState(initial);
  const [sent, setSent] = useState(null);
  const [tried, setTried] = useState(false);
  const action = useAction((options) => {
    setSent(values);
    return submit(values, options);
  });
  const update = (changes) => setValues((old) => ({ ...old, ...changes }));
  function reset() {
    setValues({});
    setTried(false);
    action.clear();
  }
  const result = values === sent ? action.result : undefined;
  return { ...action, result, values, sent, update, reset, tried, setTried };
}

/** While it is busy its fields are locked, so that an answer is about what they show. */
export function Form({ form, label, submit, disabled, actions, footer, children }) {
  const element = useRef();
  const revealFirst = (selector) => {
    const control = element.current.querySelector(selector);
    if (control) reveal(control);
    return control;
  };
  const [besideFields, setBesideFields] = useState(false);
  useLayoutEffect(() => {
    const placed = element.current.querySelectorAll("[data-refused]").length;
    setBesideFields(placed > 0 && placed >= form.problem.errors.length);
    revealFirst("[data-refused]");
  }, [form.problem]);

  function onSubmit(event) {
    event.preventDefault();
    form.setTried(true);
    if (disabled || !submit || revealFirst("[data-unfinished]")) return;
    // A locked field would drop the keyboard's focus.
    element.current.querySelector("[type=submit]").focus();
    form.run();
  }
  return html`
    <form ref=${element} aria-label=${label} novalidate onSubmit=${onSubmit}>
      <${FormState.Provider} value=${form}>
        <fieldset disabled=${form.busy || disabled}>${children}</fieldset>
      <//>
<footer>
      <div class="actions">
        ${submit && html`
          <${BusyButton} action=${form} type="submit" disabled=${disabled}>${submit}<//>`}
        ${actions}
      </div>
      ${!besideFields && html`<${Alert} problem=${form.problem} />`}
${footer}
</footer>
    </form>`;
}
