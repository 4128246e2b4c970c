// Addresses within the dashboard. They are fragments, so the server has one page and a proxy may add any prefix.

import { html } from "../parts/dom.js";
import { queryString } from "./api.js";

/** @param {string} page @param {import("./api.js").Query} query */
export const address = (page, query = {}) => `#/${page}${queryString(query)}`;

export function here() {
  const [, page = "", query] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** Notes a page's state in its address, for a reload or the way back. @param {import("./api.js").Query} changes */
export function remember(changes) {
  const { page, query } = here();
  history.replaceState(null, "", address(page, { ...query, ...changes }));
}

/** @param {Content} text @param {Parameters<typeof address>} to */
export const link = (text, ...to) => html("a", { href: address(...to) }, text);

/** @param {string} name */
export const exchangeName = (name) => name || "(default)";

/** @param {string} vhost @param {string} name */
export const queueLink = (vhost, name) => link(name, "queue", { vhost, name });

/** @param {string} vhost @param {string} name */
export const exchangeLink = (vhost, name) => link(exchangeName(name), "exchange", { vhost, name });

/**
 * A row of tabs, and the content of the one that the address names.
 * @param {Record<string, (() => Content) | false>} panels by title
 */
export function tabs(panels) {
  const { page, query: { vhost, name, tab } } = here();
  const offered = Object.entries(panels).flatMap(([title, panel]) => (panel ? [{ title, panel, id: title.toLowerCase().replaceAll(" ", "-") }] : []));
  const chosen = offered.find(({ id }) => id === tab) ?? offered[0];
  return [
    html("nav", { class: "tabs", "aria-label": "Sections" }, offered.map((each) =>
      html("a", { href: address(page, { vhost, name, tab: each.id }), "aria-current": each === chosen && "page" }, each.title))),
    chosen?.panel(),
  ];
}
