// Parts of a page that keep themselves current, for as long as they are in it and the tab is visible.

import { html, patch } from "./dom.js";
import { Refusal } from "./http.js";
import { failure } from "./widgets.js";

/** A region rests this many times as long as its last load took, so that a busy server is asked less. */
const restFactor = 20;
const longestRest = 30_000;

/** @type {Set<() => void>} */
const regions = new Set();

/** Loads every region now. */
export function refresh() {
  for (const update of regions) update();
}

document.addEventListener("visibilitychange", refresh);

/**
 * @param {() => Promise<Content>} render
 * @param {number} period in milliseconds
 */
export function live(render, period = 2000) {
  const problem = html("div", { class: "contents" });
  const content = html("div", { class: "contents" }, html("p", { class: "empty" }, "Loading…"));
  const node = html("div", { class: "stack live" }, problem, content);
  let timer = 0;
  let latest = 0;
  let loaded = false;

  async function update() {
    clearTimeout(timer);
    if (!node.isConnected) return void regions.delete(update);
    if (document.hidden) return;
    const turn = ++latest;
    const started = performance.now();
    const result = await render().then((fresh) => ({ fresh }), (/** @type {unknown} */ error) => ({ error }));
    if (turn !== latest) return;
    if ("fresh" in result) {
      patch(content, result.fresh);
      loaded = true;
    } else if (!loaded || (result.error instanceof Refusal && result.error.status < 500)) {
      patch(content, []); // Only in an outage are the last figures worth keeping.
    }
    patch(problem, "error" in result && failure(result.error));
    node.classList.toggle("stale", "error" in result);
    timer = setTimeout(update, Math.max(period, Math.min(restFactor * (performance.now() - started), longestRest)));
  }

  regions.add(update);
  timer = setTimeout(update); // by when the caller has put it in the page
  return node;
}
