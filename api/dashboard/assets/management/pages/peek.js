// Pages through a queue, and searches it, without changing it.

import { html, patch } from "../../parts/dom.js";
import { plural } from "../../parts/format.js";
import { button, card, empty, failure, muted } from "../../parts/widgets.js";
import { get, queuePath } from "../api.js";
import { verbatim } from "../fields.js";
import { causeOfDeath, messageCard, shownBytes } from "./message.js";
import { previewReplay } from "./replay.js";

const pageSize = 25;

/** @param {string} vhost @param {string} queue */
export function peek(vhost, queue) {
  const where = `${queuePath(vhost, queue)}/peek`;
  const search = html("input", { ...verbatim, type: "search", placeholder: "Search messages", "aria-label": "Search messages" });
  const list = html("div", { class: "stack close" });
  const status = html("div", { class: "row spread" });
  const all = html("input", { type: "checkbox" });
  const replay = html("button", { type: "button", class: "primary" });
  const replayBar = html("div", { class: "row" }, html("label", { class: "check" }, all, "Select all shown"), replay);
  /** The messages shown that can be replayed. @type {Map<string, HTMLInputElement>} */
  const boxes = new Map();
  const selected = () => [...boxes].filter(([, box]) => box.checked).map(([id]) => id);

  function showSelection() {
    const { length } = selected();
    replayBar.hidden = boxes.size === 0;
    replay.disabled = length === 0;
    replay.textContent = length > 0 ? `Replay ${length}…` : "Replay…";
    all.checked = length === boxes.size;
    all.indeterminate = length > 0 && length < boxes.size;
  }

  /** @param {API.Message} message */
  function add(message) {
    const box = causeOfDeath(message) ? html("input", { type: "checkbox", "aria-label": `Select message ${message.id}`, onchange: showSelection }) : undefined;
    if (box) boxes.set(message.id, box);
    list.append(messageCard(vhost, where, message, box));
  }

  /** @typedef {{search: string, next?: string, scanned: number, stopped: boolean}} Scan */
  /** The one whose results are shown. @type {Scan} */
  let current;

  /** Fills another page. A search may take many requests for that. @param {Scan} scan */
  async function goOn(scan) {
    const wanted = list.childElementCount + pageSize;
    const progress = () => (scan.search ? `${plural(list.childElementCount, "hit")} in ${plural(scan.scanned, "message")}` : plural(scan.scanned, "message"));
    scan.stopped = false;
    try {
      do {
        patch(status, [muted(`${progress()}…`), button("Stop", () => (scan.stopped = true))]);
        /** @type {API.Peek} */
        const page = await get(where, { from: scan.next, limit: wanted - list.childElementCount, search: scan.search || undefined, truncate: shownBytes });
        if (scan !== current) return;
        page.messages.forEach(add);
        [scan.next, scan.scanned] = [page.next, scan.scanned + page.scanned];
        showSelection();
      } while (scan.next && list.childElementCount < wanted && !scan.stopped && list.isConnected);
    } catch (error) {
      if (scan === current) patch(status, failure(error));
      return;
    }
    if (scan.next) patch(status, [muted(`${progress()} so far.`), button("Show more", () => goOn(scan))]);
    else if (scan.scanned > 0) patch(status, muted(`${progress()}, and no more are ready.`));
    else patch(status, card("", empty("The queue has no ready messages.")));
  }

  function start() {
    list.replaceChildren();
    boxes.clear();
    showSelection();
    goOn((current = { search: search.value, scanned: 0, stopped: false }));
  }

  all.onchange = () => {
    for (const box of boxes.values()) box.checked = all.checked;
    showSelection();
  };
  replay.onclick = () => previewReplay(vhost, queue, selected(), start);
  const searchBar = html("form", { class: "row search", role: "search" }, search, html("button", {}, "Peek"));
  searchBar.onsubmit = (event) => {
    event.preventDefault();
    start();
  };
  start();
  return [html("div", { class: "row spread" }, searchBar, replayBar), list, status];
}
