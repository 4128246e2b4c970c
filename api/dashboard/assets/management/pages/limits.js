import { count } from "../../parts/format.js";
import { button, heading } from "../../parts/widgets.js";
import { get, path, put, remove } from "../api.js";
import { choiceField, textField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { tabs } from "../links.js";
import { listing } from "../listing.js";
import { may, scoped } from "../session.js";

/** @typedef {"vhost" | "user"} Kind */
/** @typedef {{owner: string, name: string, value: number}} Limit */

const names = { vhost: ["max-connections", "max-queues"], user: ["max-connections", "max-channels"] };

export const limits = () => [
  heading("Limits", "The most that a vhost or a user may have at once."),
  tabs({ Vhosts: () => list("vhost", scoped("vhost-limits")), Users: may("administrator") && (() => list("user", "user-limits")) }),
];

/** @param {Kind} kind @param {string} where */
const list = (kind, where) =>
  listing({
    source: async () => /** @type {API.Limits[]} */ (await get(where))
      .flatMap((row) => Object.entries(row.value).map(([name, value]) => ({ owner: row[kind] ?? "", name, value }))),
    noun: "limits",
    key: (row) => [row.owner, row.name],
    actions: may("administrator") && button("Set limit", () => edit(kind), "primary"),
    columns: [
      { title: kind === "user" ? "User" : "Vhost", cell: (row) => row.owner },
      { title: "Limit", cell: (row) => row.name },
      { title: "Value", numeric: true, cell: (row) => (row.value < 0 ? "none" : count(row.value)) },
      may("administrator") && {
        title: "",
        cell: (row) => [
          button("Edit", () => edit(kind, row)),
          dangerButton("Clear", `${row.name} of "${row.owner}"`, "There will be no such limit.", () => remove(path`${kind}-limits/${row.owner}/${row.name}`)),
        ],
      },
    ],
  });

/** @param {Kind} kind @param {Limit} [old] */
function edit(kind, old) {
  const owner = kind === "vhost" ? vhostField(old?.owner) : textField("User", old?.owner, { required: true, readonly: !!old });
  const name = choiceField("Limit", old ? [old.name] : names[kind]);
  const value = textField("Value", String(old?.value ?? ""), { type: "number", required: true, hint: "0 allows nothing. What is open already stays open." });
  ask({
    title: "Set a limit", action: "Save", done: "The limit is set.",
    fields: [[owner, name], value],
    submit: () => put(path`${kind}-limits/${owner.value()}/${name.value()}`, { value: Number(value.value()) }),
  });
}
