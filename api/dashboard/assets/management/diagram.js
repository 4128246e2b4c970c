// Draws a layout of graph.js.

import { html, svg } from "../parts/dom.js";
import { compact, count } from "../parts/format.js";
import { address } from "./links.js";

/** @import { Edge, Place, Vertex } from "./graph.js" */

const box = { width: 144, height: 44 };
const pitch = { x: 266, y: 62 };
const margin = 14;
const mostLabels = 3;

/** @param {Place} place */
const corner = ({ column, row }) => ({ x: margin + column * pitch.x, y: margin + row * pitch.y });

/** @param {string} text @param {number} length */
const shorten = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

/** @param {string} vhost @param {Map<Vertex, Place>} places */
export function diagram(vhost, places) {
  const corners = [...places.values()].map(corner);
  const width = Math.max(...corners.map(({ x }) => x)) + box.width + 2 * margin;
  const height = Math.max(...corners.map(({ y }) => y)) + pitch.y;
  const edges = [...places].flatMap(([to, end]) => {
    const arrivals = [...places].filter(([from]) => to.incoming.has(from)).sort(([, a], [, b]) => a.row - b.row);
    return arrivals.map(([from, start], index) => {
      const edge = from.outgoing.get(to);
      return edge && drawEdge(edge, start, end, { index, count: arrivals.length }, `${from.name} → ${to.name}`);
    });
  });
  return html("div", { class: "diagram" },
    svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, edges, [...places].map(([vertex, place]) => drawVertex(vhost, vertex, place))));
}

/** @param {Edge} edge @param {Place} start @param {Place} end @param {{index: number, count: number}} arrival @param {string} title */
function drawEdge({ labels, fallback }, start, end, arrival, title) {
  const [from, to] = [corner(start), corner(end)];
  // As far as there is room, each edge arrives on a line of its own, and each source turns in a lane of its own.
  const apart = arrival.count <= mostLabels;
  const y2 = to.y + box.height / 2 + (apart ? 16 * (arrival.index - (arrival.count - 1) / 2) : 0);
  const [x1, y1] = [from.x + box.width, from.y + box.height / 2];
  const lane = x1 + 8 + 5 * (start.row % 4);
  const gutter = y2 > y1 ? to.y + (box.height - pitch.y) / 2 : to.y + (box.height + pitch.y) / 2;
  /** An edge that does not lead to the next column goes round, between two rows. @type {[number, number][]} */
  const turns = end.column === start.column + 1
    ? [[lane, y1], [lane, y2]]
    : [[lane, y1], [lane, gutter], [to.x - (end.column > 0 ? 96 : 12), gutter], [to.x - (end.column > 0 ? 96 : 12), y2]];
  const label = labels.length > 1 ? `${shorten(labels[0] ?? "", 9)} +${compact(labels.length - 1)}` : shorten(labels[0] ?? "", 13);
  return svg("g", { class: fallback ? "edge fallback" : "edge" },
    svg("title", {}, [title, ...labels.slice(0, 20)].join("\n")),
    svg("path", { d: roundedPath([[x1, y1], ...turns, [to.x, y2]]) }),
    svg("path", { class: "arrow", d: `M${to.x - 5},${y2 - 3} l5,3 l-5,3` }),
    apart && end.column > 0 && svg("text", { x: to.x - 8, y: y2 - 4 }, label));
}

/** @param {[number, number][]} points joined by level and upright lines */
function roundedPath(points) {
  return points.map(([x, y], i) => {
    const [before, after] = [points[i - 1], points[i + 1]];
    if (!before || !after) return `${before ? "L" : "M"}${x},${y}`;
    /** @param {[number, number]} other */
    const towards = ([otherX, otherY]) => [x + Math.max(-6, Math.min(6, (otherX - x) / 2)), y + Math.max(-6, Math.min(6, (otherY - y) / 2))];
    return `L${towards(before)} Q${x},${y} ${towards(after)}`;
  }).join(" ");
}

/** @param {string} vhost @param {Vertex} vertex @param {Place} place */
function drawVertex(vhost, { kind, name, object }, place) {
  const { x, y } = corner(place);
  const detail = !object ? `missing ${kind}` : kind === "queue" ? `${compact(object.messages)} queued` : object.type;
  const tone = !object ? "bad" : object.warnings?.length ? "warning" : "";
  return svg("a", { class: `vertex ${kind} ${tone}`, "data-key": kind + name, href: object && address(kind, { vhost, name }) },
    svg("title", {}, [`${kind} ${name}`, ...(object?.warnings ?? []).map(({ text }) => text)].join("\n")),
    svg("rect", { x, y, ...box, rx: kind === "exchange" ? box.height / 2 : 7 }),
    svg("text", { x: x + 16, y: y + 19 }, shorten(name, 16)),
    svg("text", { class: "detail", x: x + 16, y: y + 34 }, place.omitted > 0 ? `${count(place.omitted)} more not shown` : detail));
}
