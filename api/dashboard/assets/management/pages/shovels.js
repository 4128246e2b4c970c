import { html } from "../../parts/dom.js";
import { count } from "../../parts/format.js";
import { badge, button, heading, muted } from "../../parts/widgets.js";
import { create, get, path, put, remove } from "../api.js";
import { choiceField, nameField, textField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { byName, listing, vhostColumn } from "../listing.js";
import { may, scoped } from "../session.js";
import { tableField } from "../table-field.js";

/** A shovel's definition and its status, of which the user's tags may show only one. @typedef {Partial<API.Parameter & API.Shovel> & API.Named} Shovel */

async function load() {
  /** @type {Shovel[][]} */
  const halves = await Promise.all([may("policymaker") ? get(scoped("parameters/shovel")) : [], may("monitoring") ? get(scoped("shovels")) : []]);
  return [...Map.groupBy(halves.flat(), (half) => JSON.stringify(byName(half))).values()].map((both) => /** @type {Shovel} */ (Object.assign({}, ...both)));
}

/** @param {Table} value @param {"src" | "dest"} end */
function describeEnd(value, end) {
  const places = [value[`${end}-uri`]].flat().map((uri) => String(uri).replace(/\/\/[^/]*@/, "//")); // without the login
  return [String(value[`${end}-queue`] ?? value[`${end}-exchange`] ?? ""), html("div", {}, html("small", {}, places.join(" ")))];
}

/** @param {Shovel} shovel */
const stateOf = ({ state, reason, last_error }) =>
  state && [badge(state, state === "running" ? "good" : state === "terminated" ? "bad" : "warning"), html("div", {}, html("small", {}, reason ?? last_error))];

export const shovels = () => [
  heading("Shovels", "Move messages to another queue, broker or webhook.", may("administrator") && button("Add shovel", () => edit(), "primary")),
  listing({
    source: load,
    noun: "shovels",
    key: /** @type {(shovel: Shovel) => string[]} */ (byName),
    columns: [
      { title: "Name", cell: (row) => row.name },
      vhostColumn((row) => row.vhost),
      may("policymaker") && { title: "From", minor: true, cell: ({ value }) => value && describeEnd(value, "src") },
      may("policymaker") && { title: "To", minor: true, cell: ({ value }) => value && describeEnd(value, "dest") },
      may("monitoring") && { title: "State", cell: stateOf },
      may("monitoring") && { title: "Moved", numeric: true, minor: true, cell: (row) => [count(row.forwarded), !!row.parked && muted(`, ${count(row.parked)} parked`)] },
      may("administrator") && {
        title: "",
        cell: ({ vhost, name, value, state }) => value && [
          state && state !== "running" && dangerButton("Restart", `shovel "${name}"`, "Messages that it has in hand may be sent twice.",
            () => remove(path`shovels/vhost/${vhost}/${name}/restart`)),
          button("Edit", () => edit({ vhost, name, value })),
          dangerButton("Delete", `shovel "${name}"`, "It stops. What it has not moved stays in its source queue.", () => remove(path`parameters/shovel/${vhost}/${name}`)),
        ],
      },
    ],
  }),
];

/** What the server shows in place of a password, a token or a query. Saving it would replace the secret. */
const redaction = /[:/]xxxxx@|\?xxxxx(\s|#|$)/;

/** @param {Table} old @param {"src" | "dest"} end @param {string} label @param {string} hint */
function endFields(old, end, label, hint) {
  const uri = textField(`${label} URI`, [old[`${end}-uri`] ?? "amqp://"].flat().join(" "), { required: true, hint });
  const kinds = end === "src" ? ["queue", "exchange"] : ["queue", "exchange", "neither"];
  const oldKind = kinds.find((each) => `${end}-${each}` in old) ?? (`${end}-uri` in old ? "neither" : "queue");
  const kind = choiceField(label, kinds, oldKind);
  const name = textField(`${label} name`, String(old[`${end}-${oldKind}`] ?? ""));
  return {
    fields: [uri, [kind, name]],
    value() {
      if (redaction.test(uri.value())) throw new Error(`${label} URI: the server hides secrets as xxxxx. Type the real one in its place.`);
      const uris = uri.value().trim().split(/\s+/);
      return { [`${end}-uri`]: uris.length > 1 ? uris : uris[0], ...(kind.value() !== "neither" && { [`${end}-${kind.value()}`]: name.value() }) };
    },
  };
}

/** @type {Record<string, import("../table-field.js").Kind>} */
const knownOptions = {
  "src-exchange-key": "Text", "dest-exchange-key": "Text", "src-prefetch-count": "Number", "src-delete-after": "Text", "reconnect-delay": "Number",
  "dest-timeout": "Number", "max-tries": "Number", "dest-mandatory": "JSON", "dest-add-forward-headers": "JSON", "dest-publish-properties": "JSON",
};

/** @param {API.Parameter} [old] */
function edit(old) {
  const value = old?.value ?? {};
  const [name, vhost] = [nameField(old?.name), vhostField(old?.vhost)];
  const source = endFields(value, "src", "Source", "amqp:// is this broker. Separate the nodes of a cluster with spaces.");
  const destination = endFields(value, "dest", "Destination", "Or the https:// URL of a webhook, which has neither queue nor exchange.");
  const options = tableField("Options", knownOptions, Object.fromEntries(Object.entries(value).filter(([key]) => !/^(src|dest)-(uri|queue|exchange)$/.test(key))));
  ask({
    title: old ? "Edit shovel" : "Add a shovel", action: "Save", done: "The shovel is saved.",
    fields: [[name, vhost], ...source.fields, ...destination.fields, options],
    submit: () => (old ? put : create)(path`parameters/shovel/${vhost.value()}/${name.value()}`, { value: { ...options.value(), ...source.value(), ...destination.value() } }),
  });
}
