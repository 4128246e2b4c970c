// One message that was peeked at.

import { html } from "../../parts/dom.js";
import { bytes, time } from "../../parts/format.js";
import { valueText } from "../../parts/json.js";
import { badge, button, code, facts, muted, pairs } from "../../parts/widgets.js";
import { get } from "../api.js";
import { download, toast } from "../forms.js";
import { exchangeLink } from "../links.js";

/** How much of a body is fetched to be shown. */
export const shownBytes = 4096;

/** Why a message is dead or parked, or nothing if it is neither. @param {API.Message} message */
export function causeOfDeath({ properties: { headers = {} } }) {
  if (headers["x-parked-reason"]) return `parked: ${valueText(headers["x-parked-reason"])}`;
  const deaths = headers["x-death"];
  /** @type {Table | undefined} */
  const last = Array.isArray(deaths) ? deaths[0] : undefined;
  return last?.queue ? `${valueText(last.reason ?? "died")} in ${valueText(last.queue)}` : undefined;
}

/** @param {string} vhost @param {string} peekPath @param {API.Message} message @param {Content} selector */
export function messageCard(vhost, peekPath, message, selector) {
  const { headers, ...properties } = message.properties;
  const cause = causeOfDeath(message);
  return html("article", { class: "card message" },
    html("div", { class: "row spread" },
      html("div", { class: "row" }, selector, exchangeLink(vhost, message.exchange), code(message.routing_key), cause && badge(cause, "bad")),
      muted(`${time(message.enqueued_at)} · ${bytes(message.payload_bytes)}`)),
    message.payload_bytes > 0 && html("pre", {}, message.payload),
    message.payload_encoding === "base64" && html("small", {}, "The body is not UTF-8, and is shown in Base64."),
    message.payload_bytes > shownBytes && html("small", {}, `This is the first ${bytes(shownBytes)}. Download it for the rest.`),
    html("details", {},
      html("summary", {}, "Properties and headers"),
      facts({ Id: code(message.id), Properties: pairs(properties), Headers: pairs(headers) }),
      button("Download body", () => downloadBody(peekPath, message).catch((/** @type {Error} */ error) => toast(error.message)))));
}

/** @param {string} peekPath @param {API.Message} message */
async function downloadBody(peekPath, { id, payload_bytes: size }) {
  /** @type {API.Peek} */
  const { messages: [whole] } = await get(peekPath, { from: id, limit: 1, truncate: size || undefined });
  if (whole?.id !== id) throw new Error("The message has left the queue.");
  const content = whole.payload_encoding === "base64" ? Uint8Array.from(atob(whole.payload), (byte) => byte.charCodeAt(0)) : whole.payload;
  download(`message-${id}`, new Blob([content]));
}
