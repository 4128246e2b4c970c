// Rates and depths, as every kind of object shows them.

import { Timeline } from "../parts/chart.js";
import { compact, rate } from "../parts/format.js";

/** @param {API.Traffic} object @param {API.Counter} counter */
export const rateOf = (object, counter) => object.message_stats?.[`${counter}_details`]?.rate ?? 0;

/** @param {string} title @param {API.Counter} counter @returns {Column<API.Traffic>} */
export const rateColumn = (title, counter) =>
  ({ title, numeric: true, minor: true, sort: `message_stats.${counter}_details.rate`, cell: (row) => rate(rateOf(row, counter)) });

/** @typedef {API.Traffic & API.Depth} Sample */

/** @type {Map<string, Timeline<Sample>>} in the order of use */
const timelines = new Map();
const mostTimelines = 20;

/** Adds to an object's timeline, which outlasts a visit to another page. @param {string} key @param {Sample} object */
export function record(key, { message_stats, messages_ready, messages_unacknowledged }) {
  const timeline = timelines.get(key) ?? new Timeline();
  timelines.delete(key);
  timelines.set(key, timeline);
  for (const oldest of [...timelines.keys()].slice(0, -mostTimelines)) timelines.delete(oldest);
  timeline.add({ message_stats, messages_ready, messages_unacknowledged });
  return timeline;
}

/** @type {Record<string, API.Counter>} */
const usualCounters = { Published: "publish", Delivered: "deliver_get", Acked: "ack" };

/** @param {Timeline<Sample>} timeline @param {Record<string, API.Counter>} counters by label */
export const rateChart = (timeline, counters = usualCounters) =>
  timeline.chart("Message rates", rate, Object.entries(counters).map(([name, counter]) => ({ name, value: (sample) => rateOf(sample, counter) })));

/** @param {Timeline<Sample>} timeline */
export const depthChart = (timeline) =>
  timeline.chart("Queued messages", compact, [
    { name: "Ready", value: (sample) => sample.messages_ready ?? 0 },
    { name: "Unacked", value: (sample) => sample.messages_unacknowledged ?? 0 },
  ]);
