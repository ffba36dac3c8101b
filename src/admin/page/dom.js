// Building the page. A string only ever becomes a text node, so whatever an agent wrote stays text.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string>} Fields */
/**
 * Brings a view up to date with its form. Resolves to true if there is more to fetch at once.
 * @typedef {(fields: Fields, signal: AbortSignal) => Promise<boolean>} View
 */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child !== null && child !== false));
  return element;
}

/** @param {string} className @param {() => void} act @param {Child[]} children */
export function button(className, act, ...children) {
  const element = make("button", className, ...children);
  element.addEventListener("click", act);
  return element;
}

/** @param {string} selector */
export function find(selector) {
  const element = document.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** @param {string} selector */
export function input(selector) {
  return /** @type {HTMLInputElement} */ (find(selector));
}

/** Asks for the current view to be brought up to date now. */
export function changed() {
  document.dispatchEvent(new Event("input"));
}

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Rebuilds an element only if its data changed, so that selections and scrolling survive a refresh.
 * @param {string} selector
 * @param {unknown} data
 * @param {() => (Node | string)[]} build
 */
export function show(selector, data, build) {
  const text = JSON.stringify(data);
  if (shown.get(selector) === text) return;
  find(selector).replaceChildren(...build());
  shown.set(selector, text);
}

/** @param {number} number @param {string} noun */
export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} micros */
export function elapsed(micros) {
  if (micros < 1e3) return `${micros} µs`;
  if (micros < 1e6) return `${(micros / 1e3).toFixed(1)} ms`;
  if (micros < 120e6) return `${(micros / 1e6).toFixed(micros < 10e6 ? 1 : 0)} s`;
  return micros < 7200e6 ? `${Math.round(micros / 60e6)} min` : `${Math.round(micros / 3600e6)} h`;
}

/** @param {string} time In RFC 3339, in UTC. */
export function moment(time) {
  return `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;
}

/** @param {(string | null | false | undefined)[]} parts */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}
