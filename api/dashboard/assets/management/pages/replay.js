// Sends dead or parked messages back, after a preview.

import { html } from "../../parts/dom.js";
import { plural } from "../../parts/format.js";
import { Refusal } from "../../parts/http.js";
import { table } from "../../parts/table.js";
import { button, code, muted, notice } from "../../parts/widgets.js";
import { post, queuePath } from "../api.js";
import { ask, openDialog, toast } from "../forms.js";
import { exchangeName } from "../links.js";

/** @param {string} vhost @param {string} queue @param {string[]} ids @param {() => void} afterwards */
export async function previewReplay(vhost, queue, ids, afterwards) {
  const where = `${queuePath(vhost, queue)}/replay`;
  /** @type {API.Replay | void} */
  const preview = await post(where, { ids, preview: true }).catch((/** @type {Error} */ error) => toast(error.message));
  if (!preview) return;
  const title = `Replay ${plural(ids.length, "message")}?`;
  const plan = table(preview.steps, {
    key: (step) => step.id,
    none: "",
    columns: [
      { title: "Message", cell: (step) => code(step.id) },
      { title: "Goes to", cell: (step) => (step.problem ? html("strong", { class: "problem" }, step.problem) : step.queue || muted("wherever it is routed")) },
      { title: "As published to", cell: (step) => !step.problem && [exchangeName(step.exchange ?? ""), " ", code(step.routing_key ?? "")] },
    ],
  });
  if (preview.steps.some((step) => step.problem)) {
    const advice = notice("bad", "Some cannot go back, so none will. Leave those out, or remove what stands in their way.");
    return openDialog(title, (close) => [advice, plan, html("div", { class: "row end" }, button("Close", close))]);
  }
  ask({
    title, action: "Replay", done: `Replayed ${plural(ids.length, "message")}.`,
    fields: [html("p", {}, "This is a preview. A replay moves all of these, or none."), plan],
    submit: () => post(where, { ids, preview: false }).then(afterwards, (/** @type {unknown} */ error) => {
      throw error instanceof Refusal && error.status === 409 ? new Error("Something has changed since the preview, so nothing moved. Cancel, and preview again.") : error;
    }),
  });
}
