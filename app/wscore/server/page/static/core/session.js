// Who is signed in, and what their key may do.

import { createContext, useContext } from "./html.js";

export const Caller = createContext(null);

/** Whether the key has any of `scopes`. The service checks again; this only hides dead ends. */
export const allows = (caller, ...scopes) =>
  caller.scopes.some((scope) => scope === "admin" || scopes.includes(scope));

export function useMay(...scopes) {
  return allows(useContext(Caller), ...scopes);
}
