import { html, patch } from "../../parts/dom.js";
import { live } from "../../parts/live.js";
import { button, grid, heading } from "../../parts/widgets.js";
import { exchangePath, get, put, remove } from "../api.js";
import { settings, traits, warningBadges, warningNotices } from "../declared.js";
import { checkField, choiceField, nameField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { address, exchangeLink, exchangeName, link, tabs } from "../links.js";
import { byName, listing, vhostColumn } from "../listing.js";
import { scoped } from "../session.js";
import { tableField } from "../table-field.js";
import { rateChart, rateColumn, record } from "../traffic.js";
import { bindingList } from "./bindings.js";
import { publishButton } from "./publish.js";

export const exchanges = () => [
  heading("Exchanges", "Where messages are published, and from where bindings route them.", button("Add exchange", addExchange, "primary")),
  listing({
    source: scoped("exchanges"),
    noun: "exchanges",
    key: /** @type {(exchange: API.Exchange) => string[]} */ (byName),
    columns: [
      { title: "Name", sort: "name", cell: (row) => [exchangeLink(row.vhost, row.name), " ", warningBadges(row)] },
      vhostColumn((row) => row.vhost),
      { title: "Type", sort: "type", cell: traits },
      rateColumn("In", "publish_in"),
      rateColumn("Out", "publish_out"),
    ],
  }),
];

function addExchange() {
  const [name, vhost] = [nameField(), vhostField()];
  const type = choiceField("Type", ["direct", "topic", "fanout", "headers", "x-consistent-hash", "x-delayed-message"]);
  const durable = checkField("Durable", true, "Survives a restart.");
  const autoDelete = checkField("Auto-delete", false, "Goes when its last binding does.");
  const internal = checkField("Internal", false, "Takes messages only from other exchanges.");
  const table = tableField("Arguments", { "alternate-exchange": "Text", "x-delayed-type": "Text", "hash-header": "Text", "hash-property": "Text" });
  ask({
    title: "Add an exchange", action: "Declare", done: "The exchange is declared.",
    fields: [name, [vhost, type], durable, autoDelete, internal, table],
    submit: () => put(exchangePath(vhost.value(), name.value()), {
      type: type.value(), durable: durable.value(), auto_delete: autoDelete.value(), internal: internal.value(), arguments: table.value(),
    }),
  });
}

/** @type {import("../routes.js").Page} */
export function exchange({ vhost = "", name = "" }) {
  const where = exchangePath(vhost, name);
  const activity = html("div", { class: "stack" });
  const builtIn = name === "" || name.startsWith("amq.");
  return [
    heading(exchangeName(name),
      ["Exchange in ", vhost, " · ", link("Explain a key", "explain", { vhost, exchange: name }), name && [" · ", link("Show in topology", "topology", { vhost, filter: name })]],
      publishButton({ vhost, exchange: name, key: "" }),
      !builtIn && dangerButton("Delete", `exchange "${name}"`, "Its bindings go with it, and publishing to it will fail.", async () => {
        await remove(where);
        location.hash = address("exchanges");
      })),
    live(async () => {
      /** @type {API.Exchange} */
      const state = await get(where);
      const timeline = record(where, state);
      if (activity.isConnected) patch(activity, grid(rateChart(timeline, { In: "publish_in", Out: "publish_out" }), settings(state)));
      return warningNotices(state);
    }),
    tabs({
      Activity: () => activity,
      "Routes to": name !== "" && (() => bindingList(`${where}/bindings/source`, { vhost, source: name })),
      "Fed by": name !== "" && (() => bindingList(`${where}/bindings/destination`, { vhost, destination: name, destination_type: "exchange" })),
    }),
  ];
}
