// Charts, reports and downloads. A link or an image cannot send the key, so each is fetched first
// and then given a `blob:` address.

import { getFile } from "../core/api.js";
import { withoutExtension } from "../core/format.js";
import { html, useEffect, useMemo, useRef } from "../core/html.js";
import { useLoad } from "../core/requests.js";
import { Action, Loaded } from "./feedback.js";
import { Button } from "./layout.js";

function useBlobUrl(blob) {
  const url = useMemo(() => URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return url;
}

export function Download({ from, filename, children, ...button }) {
  async function work(options) {
    const href = URL.createObjectURL(await getFile(from, options));
    Object.assign(document.createElement("a"), { href, download: filename }).click();
    URL.revokeObjectURL(href);
  }
  return html`<${Action} key=${from} work=${work} ...${button}>${children}<//>`;
}

/** A table, as a workbook or as CSV. */
export const Downloads = ({ from, of, ending }) =>
  Object.entries({ xlsx: "Excel", csv: "CSV" }).map(
    ([format, label]) => html`
    <${Download} from="${from}?format=${format}" filename=${filenameOf(of, `${ending}.${format}`)}>
      Download as ${label}
    <//>`,
  );

// In an image, an SVG can run nothing.
const Picture = ({ blob, alt }) =>
  html`
    <div class="chart scroll" tabindex="0" role="group" aria-label="Chart">
      <img src=${useBlobUrl(blob)} alt=${alt} />
    </div>`;

export const Chart = ({ from, alt }) => html`
  <${Loaded} from=${useLoad(from, getFile)} waiting="Drawing the chart…">
    ${(blob) => html`<${Picture} blob=${blob} alt=${alt} />`}
  <//>`;

function Document({ blob, filename }) {
  const url = useBlobUrl(blob);
  const frame = useRef();
  // The frame runs no script. It shares the page's origin only so that the page can print it.
  return html`
    <div class="actions">
      <a class="button quiet" href=${url} download=${filename}>Save report</a>
      <${Button} onClick=${() => frame.current.contentWindow.print()}>Print<//>
    </div>
    <iframe ref=${frame} class="report" title="Report"
      sandbox="allow-same-origin allow-modals" src=${url} />`;
}

export const Report = ({ from, filename }) => html`
  <${Loaded} from=${useLoad(from, getFile)} waiting="Drawing the report…">
    ${(blob) => html`<${Document} blob=${blob} filename=${filename} />`}
  <//>`;

/** A name for a saved file, from the name and id of what made it. */
export const filenameOf = ({ name, id }, ending) =>
  `${withoutExtension(name) ?? "wscore"}-${id.slice(-6)}${ending}`;
