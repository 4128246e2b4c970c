// Line charts of the samples that the page has gathered itself.

import { html, svg } from "./dom.js";
import { duration } from "./format.js";
import { card } from "./widgets.js";

const shortestSpan = 20_000;
const longestSpan = 300_000;
/** No line is drawn across a longer gap, as when the tab was hidden. */
const longestGap = 35_000;
/** Two samples closer than this would make a wild rate. */
const shortestGap = 500;
const size = 1000;

/** @template Sample */
export class Timeline {
  /** @type {{time: number, sample: Sample}[]} */
  entries = [];

  /** @param {Sample} sample */
  add(sample) {
    const time = Date.now();
    this.entries = this.entries.filter((entry) => time - entry.time < longestSpan && time - entry.time >= shortestGap);
    this.entries.push({ time, sample });
  }

  /**
   * @param {string} title
   * @param {(value: number | undefined) => string} format
   * @param {Series<Sample>[]} series
   */
  chart(title, format, series) {
    const points = this.entries.map(({ time, sample }, i) => {
      const before = this.entries[i - 1];
      const previous = before && time - before.time <= longestGap ? before.sample : undefined;
      return { time, joined: previous !== undefined, values: series.map((each) => each.value(sample, previous)) };
    });
    const now = points.at(-1)?.time ?? 0;
    const span = Math.max(shortestSpan, now - (points[0]?.time ?? 0));
    const top = ceiling(Math.max(...points.flatMap(({ values }) => values.map((value) => value ?? 0))));
    /** @param {number} time */
    const x = (time) => Math.round(size * (1 - (now - time) / span));

    /** @param {number} index of the series */
    function line(index) {
      /** @type {[number, number][][]} */
      const runs = [];
      points.forEach(({ time, joined, values }, i) => {
        const value = values[index];
        if (value === undefined) return;
        if (!joined || points[i - 1]?.values[index] === undefined) runs.push([]);
        runs.at(-1)?.push([x(time), Math.round(size * (1 - value / top))]);
      });
      return svg("g", { class: `series-${index}` },
        index === 0 && svg("path", { class: "area", d: runs.map((run) => `M${run[0]?.[0]},${size} L${run.join(" ")} V${size}`).join("") }),
        svg("path", { class: "line", d: runs.map((run) => `M${run.join(" ")} h0`).join("") }));
    }

    const readings = points.map(({ time, values }) =>
      svg("path", { class: "reading", "data-key": time, d: `M${x(time)},0 V${size}` },
        svg("title", {}, [new Date(time).toLocaleTimeString(), ...series.map(({ name }, i) => `${name}: ${format(values[i])}`)].join("\n"))));
    return card(title,
      html("ul", { class: "legend" }, series.map(({ name }, i) =>
        html("li", { class: `series-${i}` }, name, " ", html("strong", {}, format(points.at(-1)?.values[i]))))),
      html("div", { class: "plot", "aria-hidden": "true" },
        html("div", { class: "axis vertical" }, [top, top / 2, 0].map((value) => html("span", {}, format(value)))),
        svg("svg", { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: "none" },
          svg("path", { class: "rule", d: [0, size / 2, size].map((y) => `M0,${y} H${size}`).join("") }),
          series.map((_, i) => line(i)).reverse(), readings),
        html("div", { class: "axis horizontal" }, html("span", {}, `${duration(span)} ago`), html("span", {}, "now"))));
  }
}

/** The next round number whose half is whole. @param {number} value */
function ceiling(value) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 2)));
  return magnitude * ([2, 4, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}

/**
 * How much one counter grew for each step of another, between two samples. A restart or a standstill gives no figure.
 * @template Sample
 * @param {(sample: Sample) => number} numerator
 * @param {(sample: Sample) => number} denominator
 * @returns {Series<Sample>["value"]}
 */
export const growth = (numerator, denominator) => (sample, previous) => {
  if (!previous) return undefined;
  const [rise, run] = [numerator(sample) - numerator(previous), denominator(sample) - denominator(previous)];
  return rise >= 0 && run > 0 ? rise / run : undefined;
};
