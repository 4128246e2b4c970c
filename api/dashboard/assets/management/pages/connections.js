import { html } from "../../parts/dom.js";
import { bytes, count, duration, time } from "../../parts/format.js";
import { live } from "../../parts/live.js";
import { badge, card, facts, grid, heading, muted, pairs } from "../../parts/widgets.js";
import { get, path, remove } from "../api.js";
import { dangerButton } from "../forms.js";
import { address, link, tabs } from "../links.js";
import { byName, listing, vhostColumn } from "../listing.js";
import { may, session, underVHost } from "../session.js";
import { channelList } from "./channels.js";

/** @param {API.Connection} connection */
const stateOf = ({ state }) => state && badge(state, state === "running" ? "good" : "warning");

/** @param {API.Connection} connection */
const protocolOf = ({ protocol, ssl }) => (ssl ? `${protocol} over TLS` : protocol);

/** @param {API.Connection} connection */
const closeButton = ({ name, user }) =>
  (may("administrator") || user === session.user.name) &&
  dangerButton("Close", `connection "${name}"`, "Its unacknowledged messages go back to their queues, and its exclusive queues are deleted.", async () => {
    await remove(path`connections/${name}`);
    if (!location.hash.startsWith(address("connections"))) location.hash = address("connections");
  });

export const connections = () => [
  heading("Connections", "Clients of every protocol. The HTTP gateway has one for each login."),
  listing({
    source: underVHost("connections"),
    noun: "connections",
    key: /** @type {(connection: API.Connection) => string[]} */ (byName),
    columns: [
      {
        title: "Name", sort: "name",
        cell: ({ name, client_properties: client }) => [link(name, "connection", { name }), typeof client?.connection_name === "string" && muted(` ${client.connection_name}`)],
      },
      vhostColumn((row) => row.vhost),
      { title: "User", sort: "user", minor: true, cell: (row) => row.user },
      { title: "Protocol", sort: "protocol", cell: protocolOf },
      { title: "State", sort: "state", minor: true, cell: stateOf },
      { title: "Channels", sort: "channels", numeric: true, minor: true, cell: (row) => count(row.channels) },
      { title: "", cell: closeButton },
    ],
  }),
];

/** @type {import("../routes.js").Page} */
export function connection({ name = "" }) {
  const where = path`connections/${name}`;
  async function details() {
    /** @type {API.Connection} */
    const state = await get(where);
    return grid(
      card("Connection", facts({
        State: stateOf(state), User: state.user, Vhost: state.vhost, Protocol: protocolOf(state), Login: state.auth_mechanism, Since: time(state.connected_at),
        Heartbeat: !!state.timeout && duration(1000 * state.timeout), "Largest frame": !!state.frame_max && bytes(state.frame_max),
      }), html("div", {}, closeButton(state))),
      card("What the client says of itself", pairs(state.client_properties) || muted("Nothing.")));
  }
  return [heading(name, "Connection"), tabs({ Details: () => live(details), Channels: () => channelList(`${where}/channels`) })];
}
