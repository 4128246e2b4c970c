import { growth, Timeline } from "../../parts/chart.js";
import { html } from "../../parts/dom.js";
import { bytes, count, duration, latency } from "../../parts/format.js";
import { live } from "../../parts/live.js";
import { table } from "../../parts/table.js";
import { card, facts, grid, heading, muted, notice, tiles } from "../../parts/widgets.js";
import { get } from "../api.js";
import { exchangeLink, link, queueLink } from "../links.js";
import { byName } from "../listing.js";
import { may } from "../session.js";
import { depthChart, rateChart, record } from "../traffic.js";

/** @type {Timeline<{count: number, seconds: number}>} */
const syncs = new Timeline();
const mostWarnings = 5;

export const overview = () => [
  heading("Overview", "All the vhosts that you can see."),
  live(activity),
  live(warnings, 10_000),
  grid(card("Longest queues", live(longestQueues, 5000)), card("Server", live(server, 10_000))),
];

async function activity() {
  /** @type {API.Overview} */
  const { queue_totals: depth, object_totals: totals, message_stats, postern = {} } = await get("overview");
  const timeline = record("overview", { ...depth, message_stats });
  if (postern.sync) syncs.add(postern.sync);
  return [
    postern.disk_alarm && notice("bad", "The disk is nearly full. Publishers are blocked until there is room; consumers go on."),
    postern.memory_alarm && notice("bad", "Memory is at its limit. Publishers are blocked until some is free; consumers go on."),
    tiles({
      Ready: count(depth.messages_ready ?? 0),
      Unacked: count(depth.messages_unacknowledged ?? 0),
      Delayed: !!postern.delayed && count(postern.delayed),
      "In the outbox": !!postern.outbox && count(postern.outbox),
      Queues: link(count(totals.queues), "queues"),
      Exchanges: link(count(totals.exchanges), "exchanges"),
      Connections: link(count(totals.connections), "connections"),
      Consumers: link(count(totals.consumers), "consumers"),
    }),
    grid(rateChart(timeline), depthChart(timeline),
      postern.sync && syncs.chart("Confirm latency", latency, [{ name: "Mean disk sync", value: growth((sync) => 1000 * sync.seconds, (sync) => sync.count) }])),
  ];
}

async function warnings() {
  const kinds = [{ collection: "queues", linkTo: queueLink }, { collection: "exchanges", linkTo: exchangeLink }];
  const found = await Promise.all(kinds.map(async ({ collection, linkTo }) => {
    /** @type {API.Declared[]} */
    const objects = await get(collection, { columns: "vhost,name,warnings" });
    return objects.flatMap(({ vhost, name, warnings = [] }) => warnings.map(({ text }) => () => notice("warning", linkTo(vhost, name), inVHost(vhost), ": ", text)));
  }));
  const all = found.flat();
  return all.length > 0 && html("div", { class: "stack close" },
    all.slice(0, mostWarnings).map((warning) => warning()),
    all.length > mostWarnings && muted(`And ${count(all.length - mostWarnings)} more, which the lists of queues and exchanges mark.`));
}

/** @param {string} vhost */
const inVHost = (vhost) => vhost !== "/" && muted(` in ${vhost}`);

async function longestQueues() {
  /** @type {API.Page<API.Queue>} */
  const { items } = await get("queues", { page: 1, page_size: 5, sort: "messages", sort_reverse: true });
  return table(items, {
    key: byName,
    none: "No queues.",
    columns: [
      { title: "Name", cell: ({ vhost, name }) => [queueLink(vhost, name), inVHost(vhost)] },
      { title: "Consumers", numeric: true, cell: (queue) => count(queue.consumers) },
      { title: "Messages", numeric: true, cell: (queue) => count(queue.messages) },
    ],
  });
}

async function server() {
  /** @type {API.Overview} */
  const about = await get("overview");
  /** @type {API.ClusterNode[]} */
  const [node] = may("monitoring") ? await get("nodes") : [];
  return facts({
    Name: about.cluster_name,
    Version: about.product_version,
    "Up for": node && duration(node.uptime),
    Memory: node && [bytes(node.mem_used), !!node.mem_limit && muted(` of ${bytes(node.mem_limit)}`)],
    "Free disk": node && [bytes(node.disk_free), !!node.disk_free_limit && muted(`, alarm at ${bytes(node.disk_free_limit)}`)],
    Listeners: about.listeners?.length ? about.listeners.map((each) => html("div", {}, each.protocol, muted(` ${each.path ?? `${each.ip_address} port ${each.port}`}`))) : undefined,
  });
}
