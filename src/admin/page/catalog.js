// The tables that a role can read, with their profiles.

import { get } from "./api.js";
import { button, changed, count, dotted, elapsed, find, input, make, moment, show } from "./dom.js";

/** @typedef {{oid: number, schema: string, name: string, kind: string, rows: number | null}} Heading */
/**
 * @typedef {object} Column
 * @property {string} name
 * @property {string} type
 * @property {boolean} not_null
 * @property {boolean} primary_key
 * @property {{oid: number, name: string}[]} references
 * @property {string | null} comment
 * @property {number | null} null_fraction
 * @property {(string | null)[] | null} values
 * @property {string | null} values_as_of
 * @property {number | null} distinct_at_least
 */
/**
 * @typedef {object} Table
 * @property {Heading} table
 * @property {string | null} comment
 * @property {boolean} row_security
 * @property {string | null} profiled_at
 * @property {string | null} newest
 * @property {Column[]} columns
 * @property {string} description
 */

const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** @type {number | undefined} */
let chosen;

/** @type {import("./dom.js").View} */
export async function catalog(fields, signal) {
  /** @type {{tables: Heading[], matching: number, total: number, profiled: number, age_seconds: number | null}} */
  const { tables, matching, total, profiled, age_seconds } = await get("tables", fields, signal);
  find("#catalog-note").textContent = dotted(
    tables.length < matching && `first ${tables.length} of ${matching} matches`,
    count(total, "table"),
    `${profiled} profiled`,
    age_seconds !== null && `confirmed ${elapsed(Math.max(1, age_seconds) * 1e6)} ago`,
  );
  const oid = (tables.find((table) => table.oid === chosen) ?? tables[0])?.oid;
  show("#tables", [tables, oid], () => list(tables, oid));
  /** @type {Table | null} */
  const table = oid === undefined ? null : await get("table", { role: fields.role ?? "", oid }, signal);
  show("#table", table, () => (table ? describe(table) : ["No table matches."]));
  return false;
}

/** @param {number} oid */
function choose(oid) {
  chosen = oid;
  changed();
}

/** @param {Heading[]} tables @param {number | undefined} current */
function list(tables, current) {
  /** @param {Heading} table */
  const entry = (table) => {
    const size = make("span", "muted number", table.rows === null ? table.kind : compact.format(table.rows));
    const element = button("", () => choose(table.oid), table.name, size);
    element.ariaCurrent = String(table.oid === current);
    return element;
  };
  const schemas = [...Map.groupBy(tables, (table) => table.schema)];
  return schemas.flatMap(([schema, members]) => [make("h3", "", schema), ...members.map(entry)]);
}

/** @param {Table} described */
function describe({ table, comment, row_security, profiled_at, newest, columns, description }) {
  const facts = dotted(
    table.kind,
    row_security && "row security applies",
    table.rows !== null && `about ${count(table.rows, "row")}`,
    newest && `newest ${newest}`,
    profiled_at ? `profiled ${moment(profiled_at)}` : "not profiled",
  );
  const headings = ["Column", "Type", "Nulls (estimate)", "Values"].map((heading) => make("th", "", heading));
  return [
    make("h2", "", `${table.schema}.${table.name}`),
    make("div", "muted", facts),
    make("div", "prose", comment),
    make("table", "", make("thead", "", make("tr", "", ...headings)), make("tbody", "", ...columns.map(row))),
    make("details", "", make("summary", "muted", "What an agent is told"), make("pre", "", description)),
  ];
}

/** @param {Column} column */
function row(column) {
  const links = column.references.map(({ oid, name }) => {
    const follow = () => {
      input("#catalog [name=search]").value = name;
      choose(oid);
    };
    return make("div", "", button("link", follow, `→ ${name}`));
  });
  const values = (column.values ?? []).map((value) =>
    value === null ? make("span", "tag muted", "NULL") : make("code", "tag", value),
  );
  const asOf = column.values_as_of !== null && make("div", "muted", `as of ${moment(column.values_as_of)}`);
  const atLeast = column.distinct_at_least !== null && make("span", "muted", `${column.distinct_at_least}+`);
  return make(
    "tr",
    "",
    make("td", "", make("code", "", column.name), make("p", "", column.comment)),
    make("td", "muted", dotted(column.type, column.primary_key && "primary key"), ...links),
    make("td", "muted", column.not_null ? "not null" : share(column.null_fraction)),
    make("td", "", ...values, asOf, atLeast),
  );
}

/** Rounding must not turn "a few" into "none", or "most" into "all". @param {number | null} fraction */
function share(fraction) {
  if (fraction === null) return "";
  if (fraction > 0 && fraction < 0.01) return "under 1%";
  return fraction > 0.99 && fraction < 1 ? "over 99%" : `${Math.round(fraction * 100)}%`;
}
