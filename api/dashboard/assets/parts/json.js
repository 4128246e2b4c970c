// JSON that keeps AMQP's 64-bit integers, which a number would round.

/** @param {string} text @returns {unknown} */
export function parseJSON(text) {
  return JSON.parse(text, (_, /** @type {unknown} */ value, /** @type {{source?: string} | undefined} */ context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && context?.source ? JSON.rawJSON(context.source) : value,
  );
}

/** Text as it is, and anything else as JSON on one line, with spaces to wrap at. @param {unknown} value */
export const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 1).replace(/\n */g, " "));
