// The gateway's own live page. It reads /stats and /readyz, which need no bundled broker.

import { growth, Timeline } from "./parts/chart.js";
import { html } from "./parts/dom.js";
import { count, latency, rate } from "./parts/format.js";
import { fetchJSON, send } from "./parts/http.js";
import { live } from "./parts/live.js";
import { table } from "./parts/table.js";
import { themePicker } from "./parts/theme.js";
import { badge, brand, card, failure, grid, heading, tiles } from "./parts/widgets.js";

/**
 * @typedef {object} Stats
 * @property {string} host
 * @property {Record<string, number>} requests
 * @property {Record<string, Login>} connections
 *
 * @typedef {{connected: boolean, publishes: number, queue_size: number, channels: {opened: number, closed: number}}} Login
 * @typedef {{seconds: number, accepted: number, refused: number, failed: number, milliseconds: number}} Sample
 */

/** @type {Record<string, string>} */
const meanings = {
  200: "Replied to", 202: "On disk, to be routed later", 204: "Confirmed", 400: "Malformed", 401: "Wrong login", 403: "No permission",
  404: "No such vhost or exchange", 405: "Wrong method", 408: "Upload stalled", 409: "Batch confirmed in part", 413: "Too large",
  422: "Reached no queue, or reused an idempotency key", 429: "Throttled", 501: "Needs the bundled broker",
  503: "Broker down, blocked or overloaded", 504: "No confirm or reply in time", 507: "Refused by a queue",
};
const mostLogins = 100;

/** @type {Timeline<Sample>} */
const timeline = new Timeline();

/** @param {"accepted" | "refused" | "failed"} counter */
const perSecond = (counter) => growth((/** @type {Sample} */ sample) => sample[counter], (sample) => sample.seconds);

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

async function render() {
  /** @type {Stats} */
  const stats = await fetchJSON("GET", "stats");
  const seconds = performance.now() / 1000;
  const unready = await send("GET", "readyz").then(() => undefined, failure);
  const answers = Object.entries(stats.requests).flatMap(([name, total]) => (name.startsWith("response.") ? [{ status: name.slice(-3), total }] : []));
  /** @param {string} digit */
  const answered = (digit) => sum(answers.filter(({ status }) => status.startsWith(digit)).map(({ total }) => total));
  const [accepted, refused, failed] = [answered("2"), answered("4"), answered("5")];
  const logins = Object.entries(stats.connections).map(([name, login]) => ({ name, ...login })).sort((a, b) => b.publishes - a.publishes);
  timeline.add({ seconds, accepted, refused, failed, milliseconds: 1000 * (stats.requests.processing_time ?? 0) });
  return [
    heading("Gateway", `On ${stats.host}. Totals are since it started.`, unready ? badge("Not ready", "bad") : badge("Ready", "good")),
    unready,
    tiles({
      Accepted: count(accepted), Refused: count(refused), Failed: count(failed),
      "In flight": count(sum(logins.map((login) => login.queue_size))),
    }),
    grid(
      timeline.chart("Requests", rate, [
        { name: "Accepted", value: perSecond("accepted") }, { name: "Refused", value: perSecond("refused") }, { name: "Failed", value: perSecond("failed") },
      ]),
      timeline.chart("Time to answer", latency, [
        { name: "Mean", value: growth((sample) => sample.milliseconds, (sample) => sample.accepted + sample.refused + sample.failed) },
      ])),
    grid(
      card("Answers", table(answers, {
        key: ({ status }) => status,
        none: "Nothing has been posted yet.",
        columns: [
          { title: "Status", cell: ({ status }) => badge(status, status < "300" ? "good" : status < "500" ? "warning" : "bad") },
          { title: "Meaning", cell: ({ status }) => meanings[status] },
          { title: "Requests", numeric: true, cell: ({ total }) => count(total) },
        ],
      })),
      card(logins.length > mostLogins ? `The ${mostLogins} busiest logins` : "Logins", table(logins.slice(0, mostLogins), {
        key: ({ name }) => name,
        none: "Nobody has logged in.",
        columns: [
          { title: "Vhost and user", cell: (login) => [login.name, " ", !login.connected && badge("not connected")] },
          { title: "Channels", numeric: true, minor: true, cell: ({ channels }) => count(channels.opened - channels.closed) },
          { title: "In flight", numeric: true, cell: (login) => count(login.queue_size) },
          { title: "Published", numeric: true, cell: (login) => count(login.publishes) },
        ],
      }))),
  ];
}

document.body.append(
  html("header", { class: "bar" }, brand(), html("div", { class: "row" }, html("a", { href: "openapi.yaml" }, "OpenAPI"), themePicker())),
  html("main", {}, live(render)));
