// What is selected lives in the address alone, as in #/models/ID/report. A reload, a bookmark and
// the Back button therefore all lead to the same screen.

import { useLayoutEffect, useState } from "./html.js";

export const link = (...parts) => `#/${parts.filter(Boolean).map(encodeURIComponent).join("/")}`;

export const go = (...parts) => location.assign(link(...parts));

/** Go on without leaving a step for the Back button. */
export const redirect = (...parts) => location.replace(link(...parts));

function currentParts() {
  try {
    return location.hash.slice(1).split("/").filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

export function useAddress() {
  const [parts, setParts] = useState(currentParts);
  useLayoutEffect(() => {
    const update = () => setParts(currentParts());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return parts;
}
