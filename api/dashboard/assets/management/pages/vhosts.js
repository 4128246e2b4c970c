import { count } from "../../parts/format.js";
import { badge, button, heading } from "../../parts/widgets.js";
import { create, path, put, remove } from "../api.js";
import { choiceField, nameField, textField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { listing } from "../listing.js";
import { loadVHosts } from "../session.js";
import { rateColumn } from "../traffic.js";

export const vhosts = () => [
  heading("Vhosts", "Separate sets of exchanges, queues and permissions.", button("Add vhost", () => edit(), "primary")),
  listing({
    source: "vhosts",
    noun: "vhosts",
    key: (/** @type {API.VHost} */ row) => [row.name],
    columns: [
      { title: "Name", sort: "name", cell: (row) => [row.name, " ", row.tags?.map((tag) => badge(tag))] },
      { title: "Description", minor: true, cell: (row) => row.description },
      { title: "Messages", sort: "messages", numeric: true, cell: (row) => count(row.messages) },
      rateColumn("Published", "publish"),
      rateColumn("Delivered", "deliver_get"),
      {
        title: "",
        cell: (row) => [
          button("Edit", () => edit(row)),
          dangerButton("Delete", `vhost "${row.name}"`, "Every queue, message, exchange and permission in it is lost for good, and its clients are disconnected.",
            () => remove(path`vhosts/${row.name}`).then(loadVHosts)),
        ],
      },
    ],
  }),
];

/** @param {API.VHost} [old] */
function edit(old) {
  const name = nameField(old?.name);
  const description = textField("Description", old?.description);
  const tags = textField("Tags", old?.tags?.join(", "), { hint: "Separated by commas." });
  const type = choiceField("Default queue type", ["classic", "quorum"], old?.default_queue_type);
  ask({
    title: old ? "Edit vhost" : "Add a vhost", action: "Save", done: "The vhost is saved.",
    fields: [[name, type], description, tags],
    submit: () => (old ? put : create)(path`vhosts/${name.value()}`, { description: description.value(), tags: tags.value(), default_queue_type: type.value() }).then(loadVHosts),
  });
}
