import { html } from "../../parts/dom.js";
import { button, code, heading, pairs } from "../../parts/widgets.js";
import { create, path, put, remove } from "../api.js";
import { queueSettings } from "../declared.js";
import { choiceField, nameField, textField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { tabs } from "../links.js";
import { byName, listing, vhostColumn } from "../listing.js";
import { may, scoped } from "../session.js";
import { tableField } from "../table-field.js";

/** @typedef {{collection: string, noun: string, tag: import("../session.js").Tag, targets: string[], keys: typeof queueSettings}} Kind */

const queueTargets = ["queues", "classic_queues", "quorum_queues"];

/** @type {Kind} */
const ordinary = {
  collection: "policies", noun: "policy", tag: "policymaker", targets: ["all", "exchanges", ...queueTargets],
  keys: { ...queueSettings, "alternate-exchange": "Text" },
};

/** @type {Kind} */
const operator = {
  collection: "operator-policies", noun: "operator policy", tag: "administrator", targets: queueTargets,
  keys: Object.fromEntries(Object.entries(queueSettings).filter(([key]) => !/^(dead-letter|consumer)-/.test(key))),
};

export const policies = () => [
  heading("Policies", "Settings for the queues and exchanges whose names match. Of several, the highest priority counts."),
  tabs({ Policies: () => list(ordinary), "Operator policies": () => list(operator) }),
];

/** @param {Kind} kind */
const list = (kind) =>
  listing({
    source: scoped(kind.collection),
    noun: kind.collection.replace("-", " "),
    key: /** @type {(policy: API.Policy) => string[]} */ (byName),
    actions: may(kind.tag) && button(`Add ${kind.noun}`, () => edit(kind), "primary"),
    columns: [
      { title: "Name", cell: (row) => row.name },
      vhostColumn((row) => row.vhost),
      { title: "Pattern", cell: (row) => code(row.pattern) },
      { title: "Applies to", minor: true, cell: (row) => row["apply-to"] },
      { title: "Definition", minor: true, cell: (row) => pairs(row.definition) },
      { title: "Priority", numeric: true, minor: true, cell: (row) => row.priority },
      may(kind.tag) && {
        title: "",
        cell: (row) => [
          button("Edit", () => edit(kind, row)),
          dangerButton("Delete", `${kind.noun} "${row.name}"`, "What it matches loses these settings at once.", () => remove(path`${kind.collection}/${row.vhost}/${row.name}`)),
        ],
      },
    ],
  });

/** @param {Kind} kind @param {API.Policy} [old] */
function edit(kind, old) {
  const [name, vhost] = [nameField(old?.name), vhostField(old?.vhost)];
  const pattern = textField("Pattern", old?.pattern, { hint: "A regular expression, such as ^(orders|jobs). An empty one matches every name." });
  const target = choiceField("Applies to", [...new Set([...kind.targets, ...(old ? [old["apply-to"]] : [])])], old?.["apply-to"]);
  const priority = textField("Priority", String(old?.priority ?? 0), { type: "number" });
  const definition = tableField("Definition", kind.keys, old?.definition);
  ask({
    title: `${old ? "Edit" : "Add"} ${kind.noun}`, action: "Save", done: `The ${kind.noun} is in force.`,
    fields: [[name, vhost], pattern, [target, priority], definition, html("small", {}, "It acts at once. A lower length limit can drop messages that are waiting.")],
    submit: () => (old ? put : create)(path`${kind.collection}/${vhost.value()}/${name.value()}`, {
      pattern: pattern.value(), "apply-to": target.value(), priority: Number(priority.value()), definition: definition.value(),
    }),
  });
}
