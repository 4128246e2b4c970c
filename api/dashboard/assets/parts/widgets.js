// The small things that every page is made of.

import { html } from "./dom.js";
import { valueText } from "./json.js";

/** @param {Content} title @param {Content} subtitle @param {Content[]} actions */
export const heading = (title, subtitle, ...actions) =>
  html("header", { class: "heading" },
    html("div", {}, html("h1", { tabindex: -1 }, title), html("p", { class: "muted" }, subtitle)),
    html("div", { class: "row" }, actions));

/** @param {string} title @param {Content[]} content */
export const card = (title, ...content) => html("section", { class: "card", "data-key": title }, title && html("h2", {}, title), content);

/** Cards side by side, as far as they fit. @param {Content[]} cards */
export const grid = (...cards) => html("div", { class: "grid" }, cards);

/** @param {Content} label @param {() => unknown} onclick @param {"" | "primary" | "danger"} kind */
export const button = (label, onclick, kind = "") => html("button", { type: "button", class: kind, onclick }, label);

/** @typedef {"" | "good" | "warning" | "bad"} Tone */

/** @param {Content} text @param {Tone} tone */
export const badge = (text, tone = "") => html("span", { class: `badge ${tone}` }, text);

/** @param {Tone} tone @param {Content[]} content */
export const notice = (tone, ...content) => html("p", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, content);

/** @param {unknown} error */
export const failure = (error) => notice("bad", error instanceof Error ? error.message : String(error));

/** @param {Content} text */
export const muted = (text) => html("span", { class: "muted" }, text);

/** @param {Content} text */
export const empty = (text) => html("p", { class: "empty" }, text);

/** A key or a pattern, which may well be empty. @param {string} text */
export const code = (text) => (text ? html("code", {}, text) : muted("(empty)"));

/** @param {string} kind @param {Record<string, Content>} entries Those with no content are left out. */
const descriptions = (kind, entries) =>
  html("dl", { class: kind }, Object.entries(entries).map(([name, value]) =>
    (value || value === 0) && html("div", { "data-key": name }, html("dt", {}, name), html("dd", {}, value))));

/** A page's main figures. @param {Record<string, Content>} figures */
export const tiles = (figures) => descriptions("tiles", figures);

/** @param {Record<string, Content>} entries */
export const facts = (entries) => descriptions("facts", entries);

/** A table of arguments or headers, or nothing if it is empty. @param {Table | undefined} table */
export function pairs(table) {
  const entries = Object.entries(table ?? {});
  return entries.length > 0 && html("ul", { class: "pairs" }, entries.map(([name, value]) =>
    html("li", {}, muted(name), " ", value === "" ? code("") : html("code", {}, valueText(value)))));
}

export const brand = () => html("span", { class: "brand" }, html("img", { src: "assets/icon.svg", alt: "", width: 24, height: 24 }), "Postern");
