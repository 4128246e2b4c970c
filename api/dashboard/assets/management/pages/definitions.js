import { html } from "../../parts/dom.js";
import { send } from "../../parts/http.js";
import { card, grid, heading } from "../../parts/widgets.js";
import { path, post } from "../api.js";
import { choiceField, textField } from "../fields.js";
import { ask, download, form } from "../forms.js";
import { loadVHosts, session } from "../session.js";

export const definitions = () => [heading("Definitions", "Everything but the messages, in RabbitMQ's format."), grid(exportCard(), importCard())];

/** @param {string} label */
function scopeField(label) {
  const { node, value } = choiceField(label, Object.fromEntries([["", "The whole server"], ...session.vhosts.map((name) => [name, `The vhost ${name}`])]), session.vhost);
  return { node, value: () => (value() ? path`definitions/${value()}` : "definitions") };
}

function exportCard() {
  const scope = scopeField("From");
  return card("Export", form({
    fields: [html("p", { class: "muted" }, "The whole server's file holds password hashes, so keep it safe."), scope],
    action: "Download",
    submit: async () => download("definitions.json", await (await send("GET", `api/${scope.value()}`)).blob()),
  }));
}

function importCard() {
  const scope = scopeField("Into");
  const chooser = textField("File", "", { type: "file", accept: ".json,application/json", required: true });
  return card("Import", form({
    fields: [html("p", { class: "muted" }, "A file loads whole or not at all, and deletes nothing."), scope, chooser],
    action: "Import…",
    async submit() {
      const [file] = chooser.input.files ?? [];
      if (!file) return;
      ask({
        title: `Import ${file.name}?`, action: "Import", danger: true, done: "The definitions are imported.",
        fields: [html("p", {}, "Users, permissions, policies and shovels of the same names are replaced, passwords included.")],
        submit: () => post(scope.value(), file).then(loadVHosts),
      });
    },
  }));
}
