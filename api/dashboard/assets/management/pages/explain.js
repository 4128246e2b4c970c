// A dry run of a publish, and the keys that lately reached no queue.

import { html, patch } from "../../parts/dom.js";
import { count, duration, plural, time } from "../../parts/format.js";
import { live, refresh } from "../../parts/live.js";
import { table } from "../../parts/table.js";
import { badge, button, card, code, heading, muted, notice, pairs } from "../../parts/widgets.js";
import { exchangePath, get, path, post } from "../api.js";
import { lookupField, textField, vhostField } from "../fields.js";
import { form } from "../forms.js";
import { exchangeLink, queueLink, remember } from "../links.js";
import { tableField } from "../table-field.js";
import { destinationLink } from "./bindings.js";

/** @typedef {{vhost: string, exchange: string, key: string}} Address */

/** The fields that decide where a message goes. @param {Partial<Address>} given */
export function addressFields(given) {
  const vhost = vhostField(undefined, given.vhost);
  const exchange = lookupField(() => "exchanges", vhost, "Exchange", given.exchange, { placeholder: "(default)" });
  const key = textField("Routing key", given.key);
  const headers = tableField("Headers", { "x-delay": "Number", CC: "JSON", BCC: "JSON" });
  return {
    vhost, exchange, key, headers,
    line: [vhost, exchange, key],
    value: () => ({ vhost: vhost.value(), exchange: exchange.value(), key: key.value(), headers: headers.value() }),
  };
}

const mostShown = 20;

/** @template Item @param {Item[]} items @param {(item: Item) => Content} show */
const some = (items, show) => [items.slice(0, mostShown).map(show), items.length > mostShown && muted(` and ${count(items.length - mostShown)} more`)];

/** @param {Address & {headers: Table}} message */
export async function explanationOf({ vhost, exchange, key, headers }) {
  /** @type {API.Explanation} */
  const { queues, full, hops } = await post(`${exchangePath(vhost, exchange)}/explain`, { routing_key: key, properties: { headers } });
  /** @param {string[]} names */
  const links = (names) => some(names, (name) => [name === names[0] ? " " : ", ", queueLink(vhost, name)]);
  /** @param {API.Binding} binding @param {HTMLElement} verdict */
  const line = (binding, verdict) =>
    html("li", {}, verdict, code(binding.routing_key), muted(" → "), destinationLink(vhost, binding), pairs(binding.arguments));
  return {
    verdict: [
      queues.length > 0 && notice("good", `It would reach ${plural(queues.length, "queue")}:`, links(queues)),
      full.length > 0 && notice("warning", "Full, and so would refuse it:", links(full)),
      queues.length === 0 && (hops.some((hop) => hop.delay_ms) ? notice("", "It would wait, and be routed when it is due.") : notice("warning", "It would reach no queue.")),
    ],
    hops: html("ol", { class: "hops" }, hops.map((hop) =>
      html("li", {},
        html("h3", {}, exchangeLink(vhost, hop.exchange), muted(` ${hop.type} exchange, ${plural(hop.bindings, "binding")}`)),
        !!hop.delay_ms && html("p", {}, `It holds the message for ${duration(hop.delay_ms)}.`),
        hop.reason && html("p", {}, hop.reason),
        hop.alternate && html("p", {}, "Its alternate exchange is ", exchangeLink(vhost, hop.alternate), "."),
        html("ul", {},
          some(hop.matched, (binding) => line(binding, badge("match", "good"))),
          hop.missed.map((binding) => line(binding, badge("no match"))))))),
  };
}

/** @type {import("../routes.js").Page} */
export function explain(query) {
  const address = addressFields(query);
  address.vhost.node.onchange = refresh;
  const result = html("div", { class: "contents" });
  const question = form({
    fields: [address.line, address.headers],
    action: "Explain",
    async submit() {
      patch(result, []);
      const { vhost, exchange, key } = address.value();
      remember({ vhost, exchange, key });
      const { verdict, hops } = await explanationOf(address.value());
      patch(result, card("Route", verdict, hops));
      result.firstElementChild?.scrollIntoView({ block: "nearest" });
    },
  });

  /** @param {API.Unroutable} row */
  function explainAgain(row) {
    [address.exchange.input.value, address.key.input.value] = [row.exchange, row.routing_key];
    question.requestSubmit();
  }

  async function unroutable() {
    const vhost = address.vhost.value();
    /** @type {API.Unroutable[]} */
    const rows = vhost ? await get(path`vhosts/${vhost}/unroutable`) : [];
    return table(rows, {
      key: (row) => [row.exchange, row.routing_key],
      none: "Every recent message in this vhost has reached a queue.",
      columns: [
        { title: "Exchange", cell: (row) => exchangeLink(vhost, row.exchange) },
        { title: "Key", cell: (row) => code(row.routing_key) },
        { title: "Last", minor: true, cell: (row) => time(row.last) },
        { title: "Count", numeric: true, cell: (row) => count(row.count) },
        { title: "", cell: (row) => button("Why?", () => explainAgain(row)) },
      ],
    });
  }

  return [heading("Explain", "See where a message would go, without sending it."), card("", question), result, card("Recent unroutable keys", live(unroutable))];
}
