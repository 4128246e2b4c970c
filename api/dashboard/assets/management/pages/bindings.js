import { button, code, heading, muted, pairs } from "../../parts/widgets.js";
import { get, path, post, remove } from "../api.js";
import { choiceField, lookupField, textField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { exchangeLink, queueLink } from "../links.js";
import { listing, vhostColumn } from "../listing.js";
import { scoped } from "../session.js";
import { tableField } from "../table-field.js";

export const bindings = () => [
  heading("Bindings", "Which messages an exchange passes on, and to where.", button("Add binding", () => addBinding({}), "primary")),
  bindingList(scoped("bindings")),
];

/** @param {string} vhost @param {API.Binding} binding */
export const destinationLink = (vhost, { destination, destination_type: type }) =>
  type === "queue" ? queueLink(vhost, destination) : [exchangeLink(vhost, destination), muted(" exchange")];

/** @param {string} vhost @param {string} source @param {string} type @param {string} destination */
const between = (vhost, source, type, destination) => path`bindings/${vhost}/e/${source}/${type.charAt(0)}/${destination}`;

/** @param {string} source @param {Partial<API.Binding>} [shared] What they all have, if they are those of one object. */
export const bindingList = (source, shared) =>
  listing({
    // The server filters by destination, which is no use if they all have the same.
    ...(shared?.destination === undefined ? { source, filterLabel: "Filter by destination" } : { source: () => get(source) }),
    noun: "bindings",
    key: (/** @type {API.Binding} */ row) => [row.source, row.destination, row.routing_key, row.properties_key, row.destination_type, row.vhost],
    actions: shared && button("Add binding", () => addBinding(shared)),
    columns: [
      shared?.source === undefined && { title: "From", sort: shared ? undefined : "source", cell: (row) => exchangeLink(row.vhost, row.source) },
      { title: "Key", cell: (row) => [code(row.routing_key), pairs(row.arguments)] },
      shared?.destination === undefined && { title: "To", sort: "destination", cell: (row) => destinationLink(row.vhost, row) },
      !shared && vhostColumn((row) => row.vhost, { minor: true }),
      {
        title: "",
        cell: (row) => row.source !== "" && dangerButton("Unbind", `"${row.destination}" from "${row.source}"`,
          `It will no longer get the messages that match the key "${row.routing_key}" in the vhost "${row.vhost}".`,
          () => remove(`${between(row.vhost, row.source, row.destination_type, row.destination)}/${path`${row.properties_key}`}`)),
      },
    ],
  });

/** @param {Partial<API.Binding>} given */
function addBinding(given) {
  const vhost = vhostField(given.vhost);
  const source = lookupField(() => "exchanges", vhost, "From exchange", given.source, { required: true, readonly: given.source !== undefined });
  const type = choiceField("To a", given.destination_type ? [given.destination_type] : ["queue", "exchange"]);
  const destination = lookupField(() => (type.value() === "queue" ? "queues" : "exchanges"), vhost, "Named", given.destination,
    { required: true, readonly: given.destination !== undefined });
  const key = textField("Routing key", "", { hint: "On a topic exchange, * stands for one word and # for any number." });
  const table = tableField("Arguments", { "x-match": "Text" });
  ask({
    title: "Add a binding", action: "Bind", done: "The binding is added.",
    fields: [[vhost, source], [type, destination], key, table],
    submit: () => post(between(vhost.value(), source.value(), type.value(), destination.value()), { routing_key: key.value(), arguments: table.value() }),
  });
}
