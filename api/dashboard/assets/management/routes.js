// Every page, and its place in the menu.

import { bindings } from "./pages/bindings.js";
import { channel, channels } from "./pages/channels.js";
import { connection, connections } from "./pages/connections.js";
import { consumers } from "./pages/consumers.js";
import { definitions } from "./pages/definitions.js";
import { exchange, exchanges } from "./pages/exchanges.js";
import { explain } from "./pages/explain.js";
import { limits } from "./pages/limits.js";
import { overview } from "./pages/overview.js";
import { permissions } from "./pages/permissions.js";
import { policies } from "./pages/policies.js";
import { publish } from "./pages/publish.js";
import { queue, queues } from "./pages/queues.js";
import { shovels } from "./pages/shovels.js";
import { topology } from "./pages/topology.js";
import { users } from "./pages/users.js";
import { vhosts } from "./pages/vhosts.js";

/**
 * @typedef {(query: Record<string, string | undefined>) => Content} Page
 *
 * @typedef {object} Route
 * @property {string} name in the address, and capitalised in the menu
 * @property {string} group
 * @property {Page} page
 * @property {Page} [detail] The page of one object, whose address is the name in the singular.
 * @property {import("./session.js").Tag[]} [tags] The user needs one of them.
 */

/** @type {Route[]} */
export const routes = [
  { group: "", name: "overview", page: overview },
  { group: "", name: "topology", page: topology },
  { group: "Messages", name: "queues", page: queues, detail: queue },
  { group: "Messages", name: "exchanges", page: exchanges, detail: exchange },
  { group: "Messages", name: "bindings", page: bindings },
  { group: "Messages", name: "publish", page: publish },
  { group: "Messages", name: "explain", page: explain },
  { group: "Clients", name: "connections", page: connections, detail: connection },
  { group: "Clients", name: "channels", page: channels, detail: channel },
  { group: "Clients", name: "consumers", page: consumers },
  { group: "Settings", name: "policies", page: policies },
  { group: "Settings", name: "shovels", page: shovels, tags: ["policymaker", "monitoring"] },
  { group: "Settings", name: "limits", page: limits },
  { group: "Settings", name: "vhosts", page: vhosts, tags: ["administrator"] },
  { group: "Settings", name: "users", page: users, tags: ["administrator"] },
  { group: "Settings", name: "permissions", page: permissions, tags: ["administrator"] },
  { group: "Settings", name: "definitions", page: definitions, tags: ["administrator"] },
];
