import { html } from "../../parts/dom.js";
import { badge, button, heading, muted } from "../../parts/widgets.js";
import { create, path, put, remove } from "../api.js";
import { checkField, nameField, textField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { link } from "../links.js";
import { listing } from "../listing.js";
import { session } from "../session.js";

/** @type {Record<string, string>} */
const knownTags = {
  management: "May log in here, and work in their own vhosts.",
  policymaker: "May also set policies there.",
  monitoring: "May log in here, and see all vhosts, clients and the server.",
  administrator: "May do everything.",
  impersonator: "May publish under any user_id.",
};

export const users = () => [
  heading("Users", "Tags govern this dashboard and its API. Permissions govern messages.", button("Add user", () => edit(), "primary")),
  listing({
    source: "users",
    noun: "users",
    key: (/** @type {API.User} */ row) => [row.name],
    columns: [
      { title: "Name", sort: "name", cell: ({ name }) => [name, name === session.user.name && muted(" (you)")] },
      { title: "Tags", cell: ({ tags }) => tags.map((tag) => badge(tag)) },
      { title: "Access", minor: true, cell: ({ name }) => link("Permissions", "permissions", { filter: name }) },
      {
        title: "",
        cell: (row) => [
          button("Edit", () => edit(row)),
          dangerButton("Delete", `user "${row.name}"`,
            `${row.name === session.user.name ? "This is you: you will be locked out. " : ""}Their permissions go too, and their clients are disconnected.`,
            () => remove(path`users/${row.name}`)),
        ],
      },
    ],
  }),
];

/** @param {API.User} [old] */
function edit(old) {
  const name = nameField(old?.name);
  const password = textField("Password", "", { type: "password", autocomplete: "new-password", required: !old, placeholder: old && "Unchanged" });
  const again = textField("Password again", "", { type: "password", autocomplete: "new-password" });
  const tags = [...new Set([...Object.keys(knownTags), ...(old?.tags ?? [])])].map((tag) => ({ tag, ...checkField(tag, old?.tags.includes(tag) ?? false, knownTags[tag]) }));
  ask({
    title: old ? "Edit user" : "Add a user", action: "Save", done: old ? "The user is saved." : "The user is added. Give them a permission next.",
    fields: [name, [password, again], html("fieldset", { class: "field" }, html("legend", {}, "Tags"), tags.map(({ node }) => node))],
    async submit() {
      if (password.value() !== again.value()) throw new Error("The two passwords differ.");
      await (old ? put : create)(path`users/${name.value()}`, {
        tags: tags.filter((each) => each.value()).map(({ tag }) => tag),
        ...(password.value() ? { password: password.value() } : { password_hash: old?.password_hash, hashing_algorithm: old?.hashing_algorithm }),
      });
    },
  });
}
