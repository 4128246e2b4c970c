// Draws a layout of graph.js.

import { html, svg } from "../parts/dom.js";
import { compact, count } from "../parts/format.js";
import { address } from "./links.js";

/** @import { Edge, Place, Vertex } from "./graph.js" */

const box = { width: 160, height: 44 };
const pitch = { x: 272, y: 62 };
const margin = 6;

/** @param {Place} place */
const corner = ({ column, row }) => ({ x: margin + column * pitch.x, y: margin + row * pitch.y });

/** @param {string} text @param {number} length */
const shorten = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

/** @param {string} vhost @param {Map<Vertex, Place>} places */
export function diagram(vhost, places) {
  const corners = [...places.values()].map(corner);
  const width = Math.max(...corners.map(({ x }) => x)) + box.width + margin;
  const height = Math.max(...corners.map(({ y }) => y)) + pitch.y + margin;
  const edges = [...places].flatMap(([from, start]) => [...places].flatMap(([to, end]) => {
    const edge = from.outgoing.get(to);
    return edge ? [drawEdge(edge, start, end, end.parent === from, `${from.name} → ${to.name}`)] : [];
  }));
  return html("div", { class: "diagram" },
    svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, edges, [...places].map(([vertex, place]) => drawVertex(vhost, vertex, place))));
}

/** @param {Edge} edge @param {Place} start @param {Place} end @param {boolean} first @param {string} title */
function drawEdge({ labels, fallback }, start, end, first, title) {
  const [from, to] = [corner(start), corner(end)];
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x, to.y + box.height / 2];
  const bend = 18;
  const gutter = Math.max(from.y, to.y) + (box.height + pitch.y) / 2;
  const d = end.column > start.column
    ? `M${x1},${y1} C${x1 + bend},${y1} ${x1},${y2} ${x1 + bend},${y2} H${x2} m-6,-4 l6,4 l-6,4`
    : `M${x1 - bend},${from.y + box.height} V${gutter} H${x2 + 2 * bend} V${to.y + box.height} m-4,6 l4,-6 l4,6`;
  const label = labels.length > 1 ? `${shorten(labels[0] ?? "", 9)} +${compact(labels.length - 1)}` : shorten(labels[0] ?? "", 13);
  // Edges to one vertex end on one line, which has room for one label.
  return svg("g", { class: fallback ? "edge fallback" : "edge" },
    svg("title", {}, [title, ...labels.slice(0, 20)].join("\n")),
    svg("path", { d }),
    first && svg("text", { x: x2 - 9, y: y2 - 6 }, label));
}

/** @param {string} vhost @param {Vertex} vertex @param {Place} place */
function drawVertex(vhost, { kind, name, object }, place) {
  const { x, y } = corner(place);
  const detail = !object ? `missing ${kind}` : kind === "queue" ? `queue · ${compact(object.messages)} in it` : object.type;
  const tone = !object ? "bad" : object.warnings?.length ? "warning" : "";
  return svg("a", { class: `vertex ${kind} ${tone}`, "data-key": kind + name, href: object && address(kind, { vhost, name }) },
    svg("title", {}, [`${kind} ${name}`, ...(object?.warnings ?? []).map(({ text }) => text)].join("\n")),
    svg("rect", { x, y, ...box, rx: kind === "exchange" ? box.height / 2 : 7 }),
    svg("text", { x: x + 16, y: y + 19 }, shorten(name, 18)),
    svg("text", { class: "detail", x: x + 16, y: y + 34 }, place.omitted > 0 ? `${count(place.omitted)} more not shown` : detail));
}
