// Calls of the management API.

import { fetchJSON, Refusal } from "../parts/http.js";

/** @typedef {Record<string, string | number | boolean | undefined>} Query */

/**
 * A template tag that makes each value one segment of an API path.
 * @param {TemplateStringsArray} literals
 * @param {string[]} names
 */
export function path(literals, ...names) {
  if (names.includes(".") || names.includes("..")) {
    // Even percent-encoded, these would send the request to another object.
    throw new Error('A browser cannot put the name "." or ".." in a URL. Use postern ctl for this one.');
  }
  return String.raw(literals, ...names.map(encodeURIComponent));
}

/** @param {Query} query */
export function queryString(query) {
  const text = String(new URLSearchParams(Object.entries(query).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]))));
  return text && `?${text}`;
}

/** @template Answer @param {string} where @param {Query} query @returns {Promise<Answer>} */
export const get = (where, query = {}) => fetchJSON("GET", `api/${where}${queryString(query)}`);

/** @template Answer @param {string} where @param {object} body @returns {Promise<Answer>} */
export const post = (where, body) => fetchJSON("POST", `api/${where}`, body);

/** @param {string} where @param {object} body */
export const put = (where, body) => fetchJSON("PUT", `api/${where}`, body);

/** @param {string} where */
export const remove = (where) => fetchJSON("DELETE", `api/${where}`);

/** A put that does not replace what is there. @param {string} where @param {object} body */
export async function create(where, body) {
  try {
    await get(where);
  } catch (error) {
    if (error instanceof Refusal && error.status === 404) return put(where, body);
    throw error;
  }
  throw new Error("That name is taken. Choose another, or edit the one that exists.");
}

/** @param {string} vhost @param {string} name */
export const queuePath = (vhost, name) => path`queues/${vhost}/${name}`;

/** @param {string} vhost @param {string} name */
export const exchangePath = (vhost, name) => path`exchanges/${vhost}/${name || "amq.default"}`;
