// The view library: Preact, with htm's templates in place of JSX. A string always becomes text.

import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export const html = htm.bind(h);
export { createContext, render } from "../vendor/preact.js";
export * from "../vendor/hooks.js";
