// The frame of the page, and the screen that the address names.

import { link, useAddress } from "./core/address.js";
import {
  html,
  render,
  useEffect,
  useErrorBoundary,
  useLayoutEffect,
  useState,
} from "./core/html.js";
import { Caller, allows } from "./core/session.js";
import { ClusterScreen } from "./data/clustering-screen.js";
import { TrainScreen } from "./data/training-screen.js";
import { DecisionsScreen } from "./decisions/screen.js";
import { ModelsScreen } from "./models/screen.js";
import { Alert } from "./parts/feedback.js";
import { Button, Empty } from "./parts/layout.js";
import { ScoreScreen } from "./scoring/screen.js";
import { SignIn, signOut } from "./sign-in.js";

const SCREENS = [
  { part: "score", label: "Score", scopes: ["score"], View: ScoreScreen },
  { part: "decisions", label: "Decisions", scopes: ["audit", "review"], View: DecisionsScreen },
  { part: "models", label: "Models", scopes: ["train", "audit"], View: ModelsScreen },
  { part: "train", label: "Train", scopes: ["train"], View: TrainScreen },
  { part: "cluster", label: "Cluster", scopes: ["train", "audit"], View: ClusterScreen },
];

function Screen({ screen, parts }) {
  const [fault] = useErrorBoundary(reportError);
  useEffect(() => {
    document.title = `${screen.label} · wscore`;
  }, [screen]);
  if (fault)
    return html`<${Alert} problem=${{ detail: "This screen failed. Reload the page." }} />`;
  return html`<${screen.View} parts=${parts} />`;
}

function Page() {
  const [caller, setCaller] = useState(null);
  const address = useAddress();
  const screens = caller ? SCREENS.filter(({ scopes }) => allows(caller, ...scopes)) : [];
  const [part = screens[0]?.part, ...parts] = address;
  const screen = screens.find((each) => each.part === part);

  // When the control that led here has gone, the keyboard starts again from the top of the screen.
  useLayoutEffect(() => {
    if (!caller || document.activeElement !== document.body) return;
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [caller, address]);

  return html`
    <header>
      <span class="brand"><img src="page/icon.svg" alt="" width="26" height="26" />wscore</span>
      ${caller && html`
        <nav class="tabs" aria-label="Screens">
          ${screens.map((each) => html`
            <a href=${link(each.part)} aria-current=${each === screen ? "page" : null}>
              ${each.label}
            </a>`)}
        </nav>`}
      <a class="docs" href="docs" target="_blank">API docs</a>
      ${caller && html`<${Button} onClick=${signOut}>Sign out<//>`}
    </header>
    <main tabindex="-1">
      <${Caller.Provider} value=${caller}>
        ${!caller && html`<${SignIn} onChange=${setCaller} />`}
        ${caller && !screen && html`<${Empty}>This key has no such screen. Choose one above.<//>`}
        ${screen && html`<${Screen} key=${part} screen=${screen} parts=${parts} />`}
      <//>
    </main>`;
}

render(html`<${Page} />`, document.body);
