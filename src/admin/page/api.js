// Requests to the proxy, and the token that they carry.

export class Unauthorized extends Error {}

/** Kept for this tab only. @param {string} token */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

/**
 * Empty parameters are left out.
 * @template T
 * @param {string} path
 * @param {Record<string, string | number>} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<T>}
 */
export async function get(path, parameters, signal) {
  const given = Object.entries(parameters).filter(([, value]) => value !== "");
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  // A header holds bytes, one to a character.
  const token = String.fromCharCode(...new TextEncoder().encode(sessionStorage.getItem("token") ?? ""));
  const response = await fetch(`api/${path}?${query}`, { headers: { Authorization: `Bearer ${token}` }, signal });
  const text = await response.text();
  signal.throwIfAborted();
  if (!response.ok) throw response.status === 401 ? new Unauthorized() : new Error(text);
  return JSON.parse(text);
}
