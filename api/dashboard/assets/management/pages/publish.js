import { html, patch } from "../../parts/dom.js";
import { button, card, heading, notice } from "../../parts/widgets.js";
import { exchangePath, post } from "../api.js";
import { areaField, checkField } from "../fields.js";
import { ask, form } from "../forms.js";
import { tableField } from "../table-field.js";
import { addressFields, explanationOf } from "./explain.js";

/** @type {Record<string, import("../table-field.js").Kind>} */
const knownProperties = {
  content_type: "Text", content_encoding: "Text", priority: "Number", correlation_id: "Text", reply_to: "Text",
  expiration: "Text", message_id: "Text", timestamp: "Number", type: "Text", user_id: "Text", app_id: "Text",
};

/** @param {Partial<import("./explain.js").Address>} to */
function publisher(to) {
  const address = addressFields(to);
  const body = areaField("Body");
  const base64 = checkField("Base64", false, "The body is encoded, and is published as the bytes it stands for.");
  const persistent = checkField("Persistent", true, "Survives a restart, in a durable queue.");
  const properties = tableField("Properties", knownProperties);
  const outcome = html("div", { class: "contents" });
  return {
    fields: [address.line, body, persistent, base64, address.headers, properties, outcome],
    outcome,
    async submit() {
      patch(outcome, []);
      const message = address.value();
      /** @type {{routed: boolean}} */
      const { routed } = await post(`${exchangePath(message.vhost, message.exchange)}/publish`, {
        routing_key: message.key,
        payload: body.value(),
        payload_encoding: base64.value() ? "base64" : "string",
        properties: { delivery_mode: persistent.value() ? 2 : 1, headers: message.headers, ...properties.value() },
      });
      if (routed) return;
      patch(outcome, (await explanationOf(message)).hops);
      throw new Error("The message reached no queue, and was dropped.");
    },
  };
}

export function publish() {
  const { fields, outcome, submit } = publisher({});
  const published = () => patch(outcome, notice("good", `Published and confirmed at ${new Date().toLocaleTimeString()}.`));
  return [heading("Publish", "Send one message, as a client would."), card("", form({ fields, action: "Publish", submit: () => submit().then(published) }))];
}

/** @param {import("./explain.js").Address} to */
export const publishButton = (to) =>
  button("Publish", () => ask({ title: "Publish a message", action: "Publish", done: "Published and confirmed.", ...publisher(to) }), "primary");
