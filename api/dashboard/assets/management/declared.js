// What queues and exchanges show alike.

import { badge, card, facts, notice, pairs } from "../parts/widgets.js";

/** @type {Record<string, string>} */
const warningLabels = { no_consumer: "no consumer", misspelt_argument: "misspelt argument", missing_exchange: "missing exchange" };

/** @param {API.Declared} object */
export const warningBadges = ({ warnings }) => warnings?.map(({ kind }) => badge(warningLabels[kind] ?? kind, "warning"));

/** @param {API.Declared} object */
export const warningNotices = ({ warnings }) => warnings?.map(({ text }) => notice("warning", text));

/** The type, and whatever is unusual. @param {API.Declared} object */
export const traits = (object) =>
  [object.type, !object.durable && "transient", object.auto_delete && "auto-delete", object.exclusive && "exclusive", object.internal && "internal"]
    .filter(Boolean).join(", ");

/** @param {API.Declared} object */
export const settings = (object) =>
  card("Settings", facts({
    Type: object.type === "quorum" ? `${traits(object)} (not replicated)` : traits(object),
    Durable: object.durable ? "yes" : "no",
    Arguments: pairs(object.arguments) || "none",
    Policy: object.policy || "none",
    "Operator policy": object.operator_policy,
    "From policies": pairs(object.effective_policy_definition),
  }));

/** What a policy can set on a queue. With x- in front, each is also an argument. @type {Record<string, import("./table-field.js").Kind>} */
export const queueSettings = {
  "message-ttl": "Number", expires: "Number", "max-length": "Number", "max-length-bytes": "Number", overflow: "Text",
  "dead-letter-exchange": "Text", "dead-letter-routing-key": "Text", "delivery-limit": "Number", "consumer-timeout": "Number",
};
