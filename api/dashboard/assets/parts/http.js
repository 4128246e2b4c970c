// Requests to the server that the page came from.

import { parseJSON } from "./json.js";

const deadline = 60_000;

/** A Refusal is an answer that is no success. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Returns a successful response, and throws for any other. A 401 also raises the event "unauthorized" on the window.
 * @param {string} method
 * @param {string} url
 * @param {object} [body] A Blob goes as it is, and anything else as JSON.
 * @param {Record<string, string>} [headers]
 */
export async function send(method, url, body, headers) {
  const response = await fetch(url, {
    method,
    // The first spares a 401 the browser's own password prompt.
    headers: { "X-Postern-Dashboard": "1", ...(body && { "Content-Type": "application/json" }), ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(deadline),
  }).catch(() => {
    throw new Error(method === "GET" ? "The server does not answer." : "The server did not answer, so this may or may not have been done.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("unauthorized"));
  /** @type {{reason?: string, detail?: string}} */
  const problem = await response.json().catch(() => ({}));
  throw new Refusal(response.status, problem.reason ?? problem.detail ?? `The server answered ${response.status} ${response.statusText}.`);
}

/**
 * Like send, and returns the answer's JSON, if it has any.
 * @template Answer
 * @param {Parameters<typeof send>} request
 */
export async function fetchJSON(...request) {
  const text = await (await send(...request)).text();
  return /** @type {Answer} */ (text ? parseJSON(text) : undefined);
}
