// The fields of forms.

import { html, patch } from "../parts/dom.js";
import { get, path } from "./api.js";
import { likelyVHost, vhostsWith } from "./session.js";

/** @typedef {Attributes & {hint?: string}} Options A hint goes under the field, and the rest become its attributes. */

/** Names and keys must arrive exactly as typed. */
export const verbatim = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };

/** @param {string} label @param {Content} control @param {string} [hint] */
const labelled = (label, control, hint) => html("label", { class: "field" }, html("span", {}, label), control, hint && html("small", {}, hint));

let lists = 0;

/** @param {string[]} values */
export const suggestionList = (values) => html("datalist", { id: `list-${++lists}` }, values.map((value) => html("option", { value })));

/** @param {string} label @param {string} value @param {Options} options */
export function textField(label, value = "", { hint, ...attributes } = {}) {
  const input = html("input", { ...verbatim, value, ...attributes });
  return { node: labelled(label, input, hint), input, value: () => input.value };
}

/** The name of a new object, or of one that exists and so cannot change it. @param {string} [existing] */
export const nameField = (existing) => textField("Name", existing, { required: true, readonly: existing !== undefined });

/** @param {string} label @param {string} value @param {Options} options @returns {Field<string>} */
export function areaField(label, value = "", { hint, ...attributes } = {}) {
  const area = html("textarea", { ...verbatim, rows: 6, ...attributes }, value);
  return { node: labelled(label, area, hint), value: () => area.value };
}

/**
 * @param {string} label
 * @param {string[] | Record<string, string>} choices Values, or labels by value.
 * @param {string} [chosen]
 * @param {Options} options
 * @returns {Field<string>}
 */
export function choiceField(label, choices, chosen, { hint, ...attributes } = {}) {
  const entries = Array.isArray(choices) ? choices.map((value) => [value, value]) : Object.entries(choices);
  const select = html("select", attributes, entries.map(([value, text]) => html("option", { value, selected: value === chosen }, text)));
  return { node: labelled(label, select, hint), value: () => select.value };
}

/** @param {string} label @param {boolean} checked @param {string} [hint] @returns {Field<boolean>} */
export function checkField(label, checked, hint) {
  const input = html("input", { type: "checkbox", checked });
  return { node: html("label", { class: "check" }, input, html("span", {}, label, " ", hint && html("small", {}, hint))), value: () => input.checked };
}

/** @param {string} [fixed] The only choice, for an object that exists. @param {string} [chosen] */
export const vhostField = (fixed, chosen = likelyVHost()) => choiceField("Vhost", fixed ? [fixed] : vhostsWith(chosen), chosen, { required: true });

/**
 * A field that suggests the names in a vhost's collection as the user types.
 * @param {() => "queues" | "exchanges"} collection
 * @param {Field<string>} vhost
 * @param {Parameters<typeof textField>} text
 */
export function lookupField(collection, vhost, ...text) {
  const field = textField(...text);
  const list = suggestionList([]);
  field.input.setAttribute("list", list.id);
  field.input.after(list);
  let timer = 0;
  async function suggest() {
    /** @type {API.Page<API.Named>} */
    const { items } = await get(path`${collection()}/${vhost.value()}`, { page: 1, page_size: 20, name: field.value(), columns: "name" });
    patch(list, items.map(({ name }) => html("option", { value: name })));
  }
  field.input.onfocus = field.input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(() => suggest().catch(() => patch(list, [])), 200); // The field works without them.
  };
  return field;
}
