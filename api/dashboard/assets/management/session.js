// Who is logged in, and which vhosts they look at.

import { get, path } from "./api.js";

export const session = {
  /** @type {API.User} */
  user: { name: "", tags: [] },
  /** Those that the user may see. @type {string[]} */
  vhosts: [],
  /** The one that lists keep to, or the empty string for all. */
  vhost: "",
};

const key = "postern.vhost";

/** @param {string} vhost */
export function chooseVHost(vhost) {
  sessionStorage.setItem(key, (session.vhost = vhost));
}

/** Raises the event "vhosts" on the window when it has them. */
export async function loadVHosts() {
  /** @type {API.VHost[]} */
  const vhosts = await get("vhosts", { columns: "name" });
  session.vhosts = vhosts.map(({ name }) => name);
  session.vhost = session.vhosts.find((name) => name === sessionStorage.getItem(key)) ?? "";
  dispatchEvent(new Event("vhosts"));
}

/** Where something new goes, unless the user says otherwise. */
export const likelyVHost = () => session.vhost || (session.vhosts.includes("/") ? "/" : (session.vhosts[0] ?? ""));

/** The choices for a menu that must offer this one, even if it is newer than the list. @param {string} vhost */
export const vhostsWith = (vhost) => (!vhost || session.vhosts.includes(vhost) ? session.vhosts : [vhost, ...session.vhosts]);

/** The path of a collection within the chosen vhost. @param {string} collection */
export const scoped = (collection) => (session.vhost ? `${collection}/${path`${session.vhost}`}` : collection);

/** The same, for the collections that hang under their vhost. @param {string} collection */
export const underVHost = (collection) => (session.vhost ? `${path`vhosts/${session.vhost}`}/${collection}` : collection);

/** @typedef {"administrator" | "monitoring" | "policymaker"} Tag */

/** This only spares the user a refusal: the server decides. @param {Tag} tag */
export const may = (tag) => session.user.tags.includes(tag) || session.user.tags.includes("administrator");
