import { html } from "../../parts/dom.js";
import { count } from "../../parts/format.js";
import { live, refresh } from "../../parts/live.js";
import { card, empty, heading, muted } from "../../parts/widgets.js";
import { get, path } from "../api.js";
import { diagram } from "../diagram.js";
import { verbatim } from "../fields.js";
import { buildGraph, focus, layOut } from "../graph.js";
import { remember } from "../links.js";
import { likelyVHost, vhostsWith } from "../session.js";

/** A whole vhost is a large answer, so a change of the filter does not ask for it again. */
const period = 10_000;

/** @param {string} vhost */
async function loadGraph(vhost) {
  const columns = "name,type,arguments,effective_policy_definition,warnings,messages";
  const [exchanges, queues, bindings] = await Promise.all([
    /** @type {Promise<API.Exchange[]>} */ (get(path`exchanges/${vhost}`, { columns })),
    /** @type {Promise<API.Queue[]>} */ (get(path`queues/${vhost}`, { columns })),
    /** @type {Promise<API.Binding[]>} */ (get(path`bindings/${vhost}`, { columns: "source,destination,destination_type,routing_key" })),
  ]);
  return buildGraph(exchanges, queues, bindings);
}

/** @type {import("../routes.js").Page} */
export function topology(query) {
  const label = "Find a name or a key";
  const filter = html("input", { ...verbatim, type: "search", value: query.filter, placeholder: label, "aria-label": label });
  const chosen = query.vhost ?? likelyVHost();
  const vhost = html("select", { "aria-label": "Vhost to draw" }, vhostsWith(chosen).map((value) => html("option", { value, selected: value === chosen }, value)));
  filter.oninput = vhost.onchange = () => {
    remember({ vhost: vhost.value, filter: filter.value || undefined });
    refresh();
  };
  /** @type {{vhost: string, time: number, graph: ReturnType<typeof loadGraph>} | undefined} */
  let last;

  async function render() {
    if (last?.vhost !== vhost.value || Date.now() - last.time >= period) last = { vhost: vhost.value, time: Date.now(), graph: loadGraph(vhost.value) };
    const all = await last.graph;
    const vertices = filter.value ? focus(all, filter.value) : all;
    const places = layOut(vertices, { vertices: 120, children: filter.value ? 100 : 10 });
    return [
      places.size < vertices.length && muted(`Showing ${count(places.size)} of ${count(vertices.length)}. Find a name or a key to see its part.`),
      card("", places.size > 0 ? diagram(vhost.value, places) : empty(filter.value ? "Nothing matches." : "This vhost has no queues or exchanges of its own.")),
    ];
  }

  return [
    heading("Topology", "How messages flow from exchanges to queues. The default exchange, which reaches every queue by name, is left out."),
    html("div", { class: "row" }, filter, vhost.length > 1 && vhost),
    chosen && live(render, period),
  ];
}
