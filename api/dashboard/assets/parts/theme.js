// Light or dark: the system's choice, until the user makes one.

import { html } from "./dom.js";

const root = document.documentElement;
const key = "postern.theme";
root.dataset.theme = localStorage.getItem(key) ?? "system";

export function themePicker() {
  const select = html("select", { "aria-label": "Theme" },
    Object.entries({ system: "System theme", light: "Light", dark: "Dark" }).map(([value, label]) =>
      html("option", { value, selected: value === root.dataset.theme }, label)));
  select.onchange = () => localStorage.setItem(key, (root.dataset.theme = select.value));
  return select;
}
