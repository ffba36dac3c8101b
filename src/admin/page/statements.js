// The feed: each connection's statements in order, the latest connection first.

import { get } from "./api.js";
import { button, changed, count, dotted, elapsed, find, input, make, moment } from "./dom.js";

/**
 * A record of the audit log.
 * @typedef {object} Entry
 * @property {string} time
 * @property {"statement" | "login" | "login_refused"} event
 * @property {string} agent
 * @property {number} connection
 * @property {string | null} client_address
 * @property {string} application
 * @property {string} [sql]
 * @property {number} [sql_cut_from]
 * @property {string} [route]
 * @property {string} reason
 * @property {number} rows
 * @property {number} bytes
 * @property {number} duration_us
 * @property {string | null} sqlstate
 * @property {number} [age_ms]
 * @property {{route: string, mismatch: string | null}} [observed]
 */
/** @typedef {{file: string, offset: number}} Cursor */

const MAX_ENTRIES = 600;
const MAX_SUMMARY_CHARS = 300;
const LOCAL_ROUTES = ["session", "catalog", "sample", "tool"];

/** @type {{filter: string, cursor?: Cursor, entries: Entry[], more: boolean}} */
let feed = { filter: "", entries: [], more: false };
/** Kept between refreshes, so that an opened step stays open. @type {WeakMap<Entry, HTMLElement>} */
const steps = new WeakMap();

/** @type {import("./dom.js").View} */
export async function statements(fields, signal) {
  const filter = JSON.stringify(fields);
  const isSame = filter === feed.filter;
  if (isSame && !input("#live").checked) return false;
  /** @type {{records: Entry[], cursor: Cursor, more: boolean}} */
  const { records, cursor, more } = await get("statements", { ...fields, ...(isSame ? feed.cursor : {}) }, signal);
  // With `more`, some records between the old ones and these were passed over.
  const follows = isSame && !more;
  const entries = follows ? [...feed.entries, ...records] : records;
  const isPartial = more || (follows && feed.more) || entries.length > MAX_ENTRIES;
  feed = { filter, cursor, entries: entries.slice(-MAX_ENTRIES), more: isPartial };
  if (!follows || records.length > 0) render();
  return false;
}

function render() {
  const latestFirst = Map.groupBy(feed.entries.toReversed(), (entry) => entry.connection);
  find("#stories").replaceChildren(...[...latestFirst.values()].map((entries) => story(entries.toReversed())));
  const found = feed.entries.length > 0 ? `${count(feed.entries.length, "record")}.` : "No record matches.";
  const rest = feed.more ? " Older ones were not read: `pgscout audit` searches the whole log." : "";
  find("#statements-note").textContent = found + rest;
}

/** @param {Entry[]} entries One connection's, oldest first. */
function story(entries) {
  const last = /** @type {Entry} */ (entries.at(-1));
  const routes = entries.flatMap((entry) => entry.route ?? []);
  const local = routes.filter((route) => LOCAL_ROUTES.includes(route)).length;
  const showWhole = () => {
    /** @type {HTMLFormElement} */ (find("#statements form")).reset();
    input("#statements [name=connection]").value = String(last.connection);
    changed();
  };
  const header = make(
    "header",
    "",
    make("h2", "", last.agent),
    button("link", showWhole, `connection ${last.connection}`),
    make("span", "muted", dotted(last.application, last.client_address, moment(last.time))),
    make("span", "muted", routes.length > 0 && `${count(routes.length, "statement")}, ${local} answered locally`),
  );
  return make("section", "card story", header, ...entries.map(step));
}

/** @param {Entry} entry */
function step(entry) {
  const element = steps.get(entry) ?? make("details", "step", summary(entry), ...particulars(entry));
  steps.set(entry, element);
  return element;
}

/** @param {Entry} entry */
function summary(entry) {
  const { sql, route, observed, sqlstate } = entry;
  const trouble = dotted(sqlstate && `error ${sqlstate}`, observed?.mismatch && `mismatch: ${observed.mismatch}`);
  const reason = observed ? `would be ${observed.route}` : entry.reason;
  return make(
    "summary",
    "",
    make("span", "muted", entry.time.slice(11, 19)),
    make("span", `route ${route ?? ""}`, route ?? "login"),
    sql === undefined ? make("span", "muted", reason) : make("code", "", sql.trim().slice(0, MAX_SUMMARY_CHARS)),
    trouble ? make("span", "bad", trouble) : make("span", "muted", sql !== undefined && reason),
    make("span", "muted number", sql !== undefined && count(entry.rows, "row")),
    make("span", "muted number", sql !== undefined && elapsed(entry.duration_us)),
  );
}

/** @param {Entry} entry */
function particulars(entry) {
  const facts = dotted(
    moment(entry.time),
    entry.reason,
    entry.observed?.mismatch,
    entry.sql !== undefined && count(entry.bytes, "byte"),
    entry.age_ms !== undefined && `confirmed ${elapsed(entry.age_ms * 1000)} earlier`,
    entry.sql_cut_from !== undefined && `cut from ${count(entry.sql_cut_from, "byte")}`,
  );
  return [entry.sql !== undefined && make("pre", "", entry.sql), make("p", "", facts)];
}
