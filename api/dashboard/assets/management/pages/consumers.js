import { count } from "../../parts/format.js";
import { badge, heading, muted, pairs } from "../../parts/widgets.js";
import { get } from "../api.js";
import { link, queueLink } from "../links.js";
import { listing, vhostColumn } from "../listing.js";
import { scoped } from "../session.js";

export const consumers = () => [heading("Consumers", "Who is subscribed to which queue."), consumerList(scoped("consumers"))];

/** @param {string} where The path of a queue or a channel. */
export const consumersOf = (where) =>
  consumerList(async () => /** @type {API.Queue | API.Channel} */ (await get(where)).consumer_details ?? []);

/** @param {string | (() => Promise<API.Consumer[]>)} source */
const consumerList = (source) =>
  listing({
    source,
    noun: "consumers",
    filterLabel: "Filter by tag",
    key: (row) => [row.consumer_tag, row.queue.name, row.channel_details.name ?? ""],
    columns: [
      {
        title: "Tag",
        cell: (row) => [row.consumer_tag, " ", row.active === false && badge("waiting"), row.exclusive && badge("exclusive"), pairs(row.arguments)],
      },
      { title: "Queue", cell: ({ queue }) => queueLink(queue.vhost, queue.name) },
      vhostColumn(({ queue }) => queue.vhost),
      { title: "Channel", minor: true, cell: ({ channel_details: { name } }) => name && link(name, "channel", { name }) },
      { title: "Acks", minor: true, cell: (row) => (row.ack_required ? "manual" : "automatic") },
      { title: "Prefetch", numeric: true, minor: true, cell: (row) => (row.prefetch_count ? count(row.prefetch_count) : muted("no limit")) },
    ],
  });
