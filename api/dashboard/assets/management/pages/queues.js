import { html, patch } from "../../parts/dom.js";
import { bytes, count } from "../../parts/format.js";
import { live } from "../../parts/live.js";
import { button, grid, heading, tiles } from "../../parts/widgets.js";
import { get, put, queuePath, remove } from "../api.js";
import { queueSettings, settings, traits, warningBadges, warningNotices } from "../declared.js";
import { checkField, choiceField, nameField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { address, link, queueLink, tabs } from "../links.js";
import { byName, listing, vhostColumn } from "../listing.js";
import { scoped } from "../session.js";
import { tableField } from "../table-field.js";
import { depthChart, rateChart, rateColumn, record } from "../traffic.js";
import { bindingList } from "./bindings.js";
import { consumersOf } from "./consumers.js";
import { peek } from "./peek.js";
import { publishButton } from "./publish.js";

export const queues = () => [
  heading("Queues", "Where messages wait for their consumers.", button("Add queue", addQueue, "primary")),
  listing({
    source: scoped("queues"),
    noun: "queues",
    key: /** @type {(queue: API.Queue) => string[]} */ (byName),
    columns: [
      { title: "Name", sort: "name", cell: (row) => [queueLink(row.vhost, row.name), " ", warningBadges(row)] },
      vhostColumn((row) => row.vhost),
      { title: "Type", minor: true, cell: traits },
      { title: "Ready", sort: "messages_ready", numeric: true, cell: (row) => count(row.messages_ready) },
      { title: "Unacked", sort: "messages_unacknowledged", numeric: true, minor: true, cell: (row) => count(row.messages_unacknowledged) },
      { title: "Consumers", sort: "consumers", numeric: true, minor: true, cell: (row) => count(row.consumers) },
      rateColumn("In", "publish"),
      rateColumn("Out", "deliver_get"),
    ],
  }),
];

function addQueue() {
  const [name, vhost] = [nameField(), vhostField()];
  const type = choiceField("Type", { "": "The vhost's default", classic: "classic", quorum: "quorum" });
  const durable = checkField("Durable", true, "Survives a restart.");
  const autoDelete = checkField("Auto-delete", false, "Goes when its last consumer does.");
  const table = tableField("Arguments", {
    ...Object.fromEntries(Object.entries(queueSettings).map(([key, kind]) => [`x-${key}`, kind])),
    "x-max-priority": "Number",
    "x-single-active-consumer": "JSON",
  });
  ask({
    title: "Add a queue", action: "Declare", done: "The queue is declared.",
    fields: [name, [vhost, type], durable, autoDelete, table],
    submit: () => put(queuePath(vhost.value(), name.value()), {
      durable: durable.value(), auto_delete: autoDelete.value(), arguments: { "x-queue-type": type.value() || undefined, ...table.value() },
    }),
  });
}

/** @type {import("../routes.js").Page} */
export function queue({ vhost = "", name = "" }) {
  const where = queuePath(vhost, name);
  const activity = html("div", { class: "stack" });
  return [
    heading(name, ["Queue in ", vhost, " · ", link("Show in topology", "topology", { vhost, filter: name })],
      publishButton({ vhost, exchange: "", key: name }),
      dangerButton("Purge", `queue "${name}"`, "Every ready message in it is lost for good.", () => remove(`${where}/contents`)),
      dangerButton("Delete", `queue "${name}"`, "Its messages and bindings are lost for good, and its consumers are cancelled.", async () => {
        await remove(where);
        location.hash = address("queues");
      })),
    live(async () => {
      /** @type {API.Queue} */
      const state = await get(where);
      const timeline = record(where, state);
      if (activity.isConnected) patch(activity, [grid(depthChart(timeline), rateChart(timeline)), settings(state)]);
      return [
        warningNotices(state),
        tiles({
          Ready: count(state.messages_ready), Unacked: count(state.messages_unacknowledged),
          "Size of ready": bytes(state.message_bytes_ready), Consumers: count(state.consumers),
        }),
      ];
    }),
    tabs({
      Activity: () => activity,
      Messages: () => peek(vhost, name),
      Bindings: () => bindingList(`${where}/bindings`, { vhost, destination: name, destination_type: "queue" }),
      Consumers: () => consumersOf(where),
    }),
  ];
}
