// The report: figures, charts and lists.

import { get } from "./api.js";
import { find, show } from "./dom.js";

/** @type {string | undefined} */
let completed;

/** @type {import("./dom.js").View} */
export async function overview(fields, signal) {
  /** @type {{complete: boolean, summary: string, html: string}} */
  const report = await get("overview", fields, signal);
  // While the proxy starts the same period afresh, the last whole report is better than part of one.
  if (report.complete || completed !== fields.period) {
    completed = report.complete ? fields.period : undefined;
    find("#overview-note").textContent = `${report.complete ? "" : "Still reading the log. "}${report.summary}`;
    // The markup is that of `pgscout report --format html`, in which all text is escaped.
    show("#report", report.html, () => [...new DOMParser().parseFromString(report.html, "text/html").body.children]);
  }
  return !report.complete;
}
