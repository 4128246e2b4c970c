import { count } from "../../parts/format.js";
import { live } from "../../parts/live.js";
import { card, facts, grid, heading } from "../../parts/widgets.js";
import { get, path } from "../api.js";
import { link, tabs } from "../links.js";
import { byName, listing, vhostColumn } from "../listing.js";
import { underVHost } from "../session.js";
import { rateChart, rateColumn, record } from "../traffic.js";
import { consumersOf } from "./consumers.js";

export const channels = () => [heading("Channels", "What clients publish and consume on."), channelList(underVHost("channels"))];

/** @param {API.Channel} channel */
const modeOf = ({ confirm, transactional }) => (confirm ? "confirms" : transactional ? "transactions" : "plain");

/** @param {string} source */
export const channelList = (source) =>
  listing({
    source,
    noun: "channels",
    key: /** @type {(channel: API.Channel) => string[]} */ (byName),
    columns: [
      { title: "Name", cell: ({ name }) => link(name, "channel", { name }) },
      vhostColumn((row) => row.vhost),
      { title: "User", minor: true, cell: (row) => row.user },
      { title: "Mode", minor: true, cell: modeOf },
      { title: "Unacked", sort: "messages_unacknowledged", numeric: true, cell: (row) => count(row.messages_unacknowledged) },
      rateColumn("Published", "publish"),
      rateColumn("Delivered", "deliver_get"),
    ],
  });

/** @type {import("../routes.js").Page} */
export function channel({ name = "" }) {
  const where = path`channels/${name}`;
  async function activity() {
    /** @type {API.Channel} */
    const state = await get(where);
    const connection = state.connection_details?.name;
    return grid(rateChart(record(where, state)), card("Channel", facts({
      Connection: connection && link(connection, "connection", { name: connection }),
      User: state.user, Vhost: state.vhost, Mode: modeOf(state), Prefetch: state.prefetch_count || "no limit", Consumers: count(state.consumer_count),
      Unacked: count(state.messages_unacknowledged), Uncommitted: state.transactional && count(state.messages_uncommitted),
    })));
  }
  return [heading(name, "Channel"), tabs({ Activity: () => live(activity), Consumers: () => consumersOf(where) })];
}
