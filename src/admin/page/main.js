// Chooses the view, and refreshes it for as long as the page can be seen.

import { get, hasToken, setToken, Unauthorized } from "./api.js";
import { catalog } from "./catalog.js";
import { count, dotted, find, input, show } from "./dom.js";
import { learnings } from "./learnings.js";
import { overview } from "./overview.js";
import { statements } from "./statements.js";

/**
 * @typedef {object} Status
 * @property {string} database
 * @property {string[]} roles
 * @property {number} clients
 * @property {number} warehouse_connections
 * @property {boolean} observing
 * @property {boolean} auditing
 * @property {string | null} problem
 */

const REFRESH_MS = 2000;
const TYPING_MS = 150;
const VIEWS = new Map(Object.entries({ overview, statements, catalog, learnings }));

let running = new AbortController();
let timer = 0;

/** Abandons the refresh under way, so that an old answer never replaces a newer one. @param {number} delay */
function schedule(delay) {
  running.abort();
  running = new AbortController();
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, delay, running.signal);
}

/** @param {AbortSignal} signal */
async function refresh(signal) {
  const name = VIEWS.has(location.hash.slice(1)) ? location.hash.slice(1) : "overview";
  if (!hasToken()) return reveal("login");
  let hasMore = false;
  try {
    /** @type {Status} */
    const status = await get("status", {}, signal);
    showStatus(status);
    reveal(name);
    const form = new FormData(/** @type {HTMLFormElement} */ (find(`#${name} form`)));
    const fields = Object.fromEntries([...form].map(([field, value]) => [field, String(value)]));
    hasMore = (await VIEWS.get(name)?.(fields, signal)) ?? false;
    complain(status.problem ?? (status.auditing ? "" : "audit.enabled is false, so no statement is being recorded"));
  } catch (error) {
    if (signal.aborted) return;
    if (error instanceof Unauthorized) {
      complain("that token is not the proxy's. A generated one changes at every start");
      return reveal("login");
    }
    complain(error instanceof TypeError ? "the proxy does not answer" : /** @type {Error} */ (error).message);
  }
  schedule(hasMore ? 0 : REFRESH_MS);
}

/** @param {string} name */
function reveal(name) {
  for (const other of [...VIEWS.keys(), "login"]) find(`#${other}`).hidden = other !== name;
  for (const other of VIEWS.keys()) find(`nav [href="#${other}"]`).ariaCurrent = String(other === name);
}

/** @param {string} problem */
function complain(problem) {
  show("#problem", problem, () => [`Problem: ${problem}.`]);
  find("#problem").hidden = !problem;
}

/** @param {Status} status */
function showStatus(status) {
  find("#status").textContent = dotted(
    status.database,
    status.observing && "observing only",
    count(status.clients, "client"),
    count(status.warehouse_connections, "warehouse connection"),
  );
  for (const view of ["#catalog", "#learnings"]) {
    show(`${view} [name=role]`, status.roles, () => status.roles.map((role) => new Option(role, role)));
  }
}

/** Takes the token out of the address, so that it is not bookmarked or shared by accident. */
function navigate() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    setToken(token);
    history.replaceState(null, "", "#overview");
  }
  schedule(0);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target === find("#login")) setToken(input("#token").value);
  schedule(0);
});
document.addEventListener("input", (event) => {
  if (event.target !== find("#token")) schedule(event.target === document ? 0 : TYPING_MS);
});
document.addEventListener("visibilitychange", () => schedule(0));
window.addEventListener("hashchange", navigate);
navigate();
