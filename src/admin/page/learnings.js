// What agents have noted for the next one.

import { get } from "./api.js";
import { count, dotted, find, make, moment, show } from "./dom.js";

/**
 * @typedef {object} Learning
 * @property {number} id
 * @property {string} insight
 * @property {string} context
 * @property {string} author
 * @property {string} saved_at
 * @property {string} tables
 * @property {string[]} gone
 */

/** @type {import("./dom.js").View} */
export async function learnings(fields, signal) {
  /** @type {{learnings: Learning[], matching: number}} */
  const { learnings, matching } = await get("learnings", fields, signal);
  const listed = learnings.length < matching ? `latest ${learnings.length} of ` : "";
  find("#learnings-note").textContent = listed + count(matching, "learning");
  const none = make("p", "", "Agents save learnings with ", make("code", "", "scout.save_learning"), ".");
  show("#notes", learnings, () => (matching > 0 ? learnings.map(card) : [none]));
  return false;
}

/** @param {Learning} learning */
function card({ id, insight, context, author, saved_at, tables, gone }) {
  return make(
    "section",
    "card",
    make("div", "prose", insight),
    context !== "" && make("div", "prose muted", context),
    make("p", "", dotted(`#${id} by ${author}`, moment(saved_at), tables)),
    gone.length > 0 && make("div", "bad", `Gone from the warehouse: ${gone.join(", ")}`),
  );
}
