import { html } from "../../parts/dom.js";
import { button, code, heading } from "../../parts/widgets.js";
import { get, path, put, remove } from "../api.js";
import { lookupField, textField, vhostField } from "../fields.js";
import { ask, dangerButton } from "../forms.js";
import { exchangeName, tabs } from "../links.js";
import { listing } from "../listing.js";
import { underVHost } from "../session.js";

export const permissions = () => [
  heading("Permissions", "Which names a user may configure, write to and read from, in each vhost."),
  tabs({ Permissions: nameList, "Topic permissions": topicList }),
];

const nameList = () =>
  listing({
    source: () => get(underVHost("permissions")),
    noun: "permissions",
    key: (/** @type {API.Permission} */ row) => [row.user, row.vhost],
    actions: button("Set permission", () => editNames(), "primary"),
    columns: [
      { title: "User", cell: (row) => row.user },
      { title: "Vhost", cell: (row) => row.vhost },
      { title: "Configure", minor: true, cell: (row) => code(row.configure) },
      { title: "Write", minor: true, cell: (row) => code(row.write) },
      { title: "Read", minor: true, cell: (row) => code(row.read) },
      {
        title: "",
        cell: (row) => [
          button("Edit", () => editNames(row)),
          dangerButton("Clear", `the permission of "${row.user}" in "${row.vhost}"`, "They can no longer use that vhost.", () => remove(path`permissions/${row.vhost}/${row.user}`)),
        ],
      },
    ],
  });

const topicList = () =>
  listing({
    source: () => get(underVHost("topic-permissions")),
    noun: "topic permissions",
    key: (/** @type {API.TopicPermission} */ row) => [row.user, row.vhost, row.exchange],
    actions: button("Set topic permission", () => editTopics(), "primary"),
    columns: [
      { title: "User", cell: (row) => row.user },
      { title: "Vhost", cell: (row) => row.vhost },
      { title: "Exchange", cell: (row) => exchangeName(row.exchange) },
      { title: "Write", minor: true, cell: (row) => code(row.write) },
      { title: "Read", minor: true, cell: (row) => code(row.read) },
      {
        title: "",
        cell: (row) => [
          button("Edit", () => editTopics(row)),
          dangerButton("Clear", `the topic permission of "${row.user}"`, `They can then use every key on "${row.exchange}".`,
            () => remove(path`topic-permissions/${row.vhost}/${row.user}/${row.exchange}`)),
        ],
      },
    ],
  });

/** @param {API.Permission | API.TopicPermission} [old] */
const sharedFields = (old) => ({
  user: textField("User", old?.user, { required: true, readonly: !!old }),
  vhost: vhostField(old?.vhost),
  write: textField("Write", old?.write ?? ".*"),
  read: textField("Read", old?.read ?? ".*"),
});

/** @param {API.Permission} [old] */
function editNames(old) {
  const { user, vhost, write, read } = sharedFields(old);
  const configure = textField("Configure", old?.configure ?? ".*");
  ask({
    title: "Set a permission", action: "Save", done: "The permission is set.",
    fields: [[user, vhost], configure, write, read, html("small", {}, "Regular expressions for names: anchor them with ^ and $. An empty one allows nothing.")],
    submit: () => put(path`permissions/${vhost.value()}/${user.value()}`, { configure: configure.value(), write: write.value(), read: read.value() }),
  });
}

/** @param {API.TopicPermission} [old] */
function editTopics(old) {
  const { user, vhost, write, read } = sharedFields(old);
  const exchange = lookupField(() => "exchanges", vhost, "Topic exchange", old?.exchange, { required: true, readonly: !!old });
  ask({
    title: "Set a topic permission", action: "Save", done: "The topic permission is set.",
    fields: [[user, vhost], exchange, write, read, html("small", {}, "Regular expressions for routing keys. {username} and {vhost} stand for those names.")],
    submit: () => put(path`topic-permissions/${vhost.value()}/${user.value()}`, { exchange: exchange.value(), write: write.value(), read: read.value() }),
  });
}
