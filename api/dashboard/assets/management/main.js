// The dashboard starts here: with the login, unless there is a session.

import { html } from "../parts/dom.js";
import { Refusal } from "../parts/http.js";
import { brand, card, failure } from "../parts/widgets.js";
import { get, post } from "./api.js";
import { textField } from "./fields.js";
import { form } from "./forms.js";
import { session } from "./session.js";
import { openShell } from "./shell.js";

/** @param {Promise<API.User>} user */
async function enter(user) {
  session.user = await user;
  await openShell();
}

/** @param {Content} problem */
function showLogin(problem) {
  const username = textField("User", "", { required: true, autocomplete: "username" });
  const password = textField("Password", "", { required: true, type: "password", autocomplete: "current-password" });
  const submit = () => enter(post("login", { username: username.value(), password: password.value() }));
  document.body.replaceChildren(html("main", { class: "login" }, card("", html("h1", {}, brand()), problem, form({ fields: [username, password], action: "Log in", submit }))));
  username.input.focus();
}

enter(get("whoami")).catch((/** @type {unknown} */ error) => showLogin(!(error instanceof Refusal && error.status === 401) && failure(error)));
