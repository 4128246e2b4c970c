// An editor for arguments, headers and the like.

import { html } from "../parts/dom.js";
import { parseJSON, valueText } from "../parts/json.js";
import { button } from "../parts/widgets.js";
import { suggestionList, verbatim } from "./fields.js";

/** @typedef {"Text" | "Number" | "JSON"} Kind */

/**
 * @param {string} label
 * @param {Record<string, Kind>} known The names to suggest, each with the kind of its value.
 * @param {Table} initial
 * @returns {Field<Table>}
 */
export function tableField(label, known = {}, initial = {}) {
  const suggestions = suggestionList(Object.keys(known));
  /** @type {Set<() => [string, unknown]>} */
  const readers = new Set();
  const add = button("Add", () => addRow("", "").focus());
  add.ariaLabel = `Add to ${label}`;
  const node = html("fieldset", { class: "field" }, html("legend", {}, label), suggestions, add);

  /** @param {string} initialName @param {unknown} initialValue */
  function addRow(initialName, initialValue) {
    const name = html("input", { ...verbatim, value: initialName, required: true, list: suggestions.id, placeholder: "Name", "aria-label": "Name" });
    const value = html("input", { ...verbatim, value: valueText(initialValue), placeholder: "Value", "aria-label": "Value" });
    const kind = html("select", { "aria-label": "Type" }, ["Text", "Number", "JSON"].map((each) => html("option", {}, each)));
    kind.value = typeof initialValue === "string" ? "Text" : typeof initialValue === "number" ? "Number" : "JSON";
    name.oninput = () => {
      if (Object.hasOwn(known, name.value)) kind.value = String(known[name.value]);
    };
    /** @returns {[string, unknown]} */
    const read = () => [name.value, convert(name.value, value.value, kind.value)];
    const drop = button("×", () => {
      readers.delete(read);
      row.remove();
      add.focus();
    });
    drop.ariaLabel = "Remove";
    const row = html("div", { class: "entry" }, name, value, kind, drop);
    readers.add(read);
    add.before(row);
    return name;
  }

  for (const entry of Object.entries(initial)) addRow(...entry);
  return {
    node,
    value() {
      const entries = [...readers].map((read) => read());
      const repeated = entries.find(([name], i) => entries.findIndex(([other]) => other === name) < i);
      if (repeated) throw new Error(`${label}: "${repeated[0]}" is there twice. Remove one.`);
      return Object.fromEntries(entries);
    },
  };
}

/** @param {string} name @param {string} text @param {string} kind */
function convert(name, text, kind) {
  if (kind === "Text") return text;
  const invalid = new Error(`The value of "${name}" is not ${kind === "Number" ? "a number" : "JSON"}. Correct it, or make its type Text.`);
  if (kind === "Number" && !/^\s*-?\d/.test(text)) throw invalid;
  try {
    return parseJSON(text);
  } catch {
    throw invalid;
  }
}
