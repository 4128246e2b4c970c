// The menu, and the page that the address names.

import { html, patch } from "../parts/dom.js";
import { themePicker } from "../parts/theme.js";
import { brand, button, failure, heading, muted } from "../parts/widgets.js";
import { post } from "./api.js";
import { toast, toaster } from "./forms.js";
import { address, here } from "./links.js";
import { routes } from "./routes.js";
import { chooseVHost, loadVHosts, may, session } from "./session.js";

const main = html("main");
const navigation = html("nav", { "aria-label": "Pages" });
const scope = html("select", { "aria-label": "Vhost" });
const menuButton = button("Menu", () => (menuButton.ariaExpanded = String(menuButton.ariaExpanded !== "true")));

/** @param {import("./routes.js").Route} route */
const allowed = (route) => route.tags?.some(may) ?? true;

/** @param {string} name */
const titleOf = (name) => name.charAt(0).toUpperCase() + name.slice(1);

function showVHosts() {
  patch(scope, ["", ...session.vhosts].map((value) => html("option", { value, "data-key": value }, value || "All vhosts")));
  scope.value = session.vhost;
}

function showPage() {
  const { page, query } = here();
  const route = routes.find(({ name, detail }) => name === (page || "overview") || (detail && name === `${page}s`));
  patch(navigation, [...Map.groupBy(routes.filter(allowed), ({ group }) => group)].map(([group, members]) => [
    group && html("h2", {}, group),
    html("ul", {}, members.map((each) => html("li", {}, html("a", { href: address(each.name), "aria-current": each === route && "page" }, titleOf(each.name))))),
  ]));
  /** @type {Content} */
  let content;
  try {
    if (!route) content = heading("No such page", "Choose one from the menu.");
    else if (!allowed(route)) content = heading(titleOf(route.name), `This page needs the tag ${route.tags?.join(" or ")}.`);
    else content = (route.detail && route.name !== page ? route.detail : route.page)(query);
  } catch (error) {
    content = failure(error);
  }
  main.replaceChildren(html("div", { class: "contents" }, content));
  menuButton.ariaExpanded = "false";
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · Postern`;
}

function navigate() {
  const amongTabs = document.activeElement?.closest(".tabs");
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  showPage();
  loadVHosts().catch(() => {}); // The page reports an outage.
  const tab = amongTabs && main.querySelector(".tabs")?.querySelector(/** @type {"a"} */ ("a[aria-current]"));
  (tab ?? main.querySelector("h1"))?.focus({ preventScroll: true });
  if (!tab) scrollTo(0, 0);
}

export async function openShell() {
  await loadVHosts();
  addEventListener("hashchange", navigate);
  addEventListener("vhosts", showVHosts);
  addEventListener("unauthorized", () => location.reload()); // which leads to the login, and then back here
  scope.onchange = () => {
    chooseVHost(scope.value);
    showPage();
  };
  const logOut = () => post("logout", {}).then(() => location.reload(), (/** @type {Error} */ error) => toast(error.message));
  document.body.replaceChildren(
    html("button", { type: "button", class: "skip", onclick: () => main.querySelector("h1")?.focus() }, "Skip the menu"),
    html("div", { class: "shell" },
      html("aside", { class: "side" }, html("div", {},
        html("div", { class: "bar" }, brand(), menuButton),
        html("div", { class: "menu" }, scope, navigation, themePicker(), html("div", { class: "row spread" }, muted(session.user.name), button("Log out", logOut))))),
      main),
    toaster);
  showVHosts();
  showPage();
}
