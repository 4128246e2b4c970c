// Forms, and the dialogs that hold them.

import { html, patch } from "../parts/dom.js";
import { refresh } from "../parts/live.js";
import { button, failure } from "../parts/widgets.js";

/**
 * @typedef {object} Form
 * @property {(Field<unknown> | Field<unknown>[] | HTMLElement | false)[]} fields Those in a list share a line.
 * @property {string} action The label of its button.
 * @property {() => Promise<unknown>} submit What it throws is shown in the form.
 * @property {boolean} [danger]
 */

/** @param {Form["fields"][number]} field @returns {Content} */
const show = (field) =>
  Array.isArray(field) ? html("div", { class: "grid fields" }, field.map(show)) : field instanceof HTMLElement ? field : field && field.node;

/** @param {Form} options @param {Content[]} otherButtons */
export function form({ fields, action, submit, danger }, ...otherButtons) {
  const problem = html("div", { class: "contents" });
  const send = html("button", { type: "submit", class: danger ? "danger" : "primary" }, action);
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (send.ariaDisabled) return;
    send.ariaDisabled = "true"; // A disabled button would lose the focus.
    patch(problem, []);
    try {
      await submit();
    } catch (error) {
      patch(problem, failure(error));
    }
    send.ariaDisabled = null;
  }
  return html("form", { class: "stack", onsubmit }, fields.map(show), problem, html("div", { class: "row end" }, otherButtons, send));
}

/** @param {string} title @param {(close: () => void) => Content} content */
export function openDialog(title, content) {
  const dialog = html("dialog", { "aria-label": title });
  dialog.onclose = () => dialog.remove();
  dialog.append(html("h2", {}, title), html("div", { class: "stack" }, content(() => dialog.close())));
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector("textarea") ?? [...dialog.querySelectorAll("input")].find((input) => !input.readOnly))?.focus();
}

/** A form in a dialog, which closes when it succeeds. @param {Form & {title: string, done: string}} options */
export function ask({ title, done, submit, ...rest }) {
  openDialog(title, (close) => {
    const cancel = button("Cancel", close);
    return form({
      ...rest,
      async submit() {
        await submit().catch((/** @type {Error} */ error) => {
          if (!cancel.isConnected) toast(error.message); // The dialog was closed before the answer came.
          throw error;
        });
        close();
        toast(done);
        refresh();
      },
    }, cancel);
  });
}

/**
 * Asks before something is destroyed. The focus starts on Cancel.
 * @param {string} verb
 * @param {string} object
 * @param {string} consequence
 * @param {Form["submit"]} submit
 */
const confirmation = (verb, object, consequence, submit) =>
  ask({ title: `${verb} ${object}?`, fields: [html("p", {}, consequence)], action: verb, danger: true, submit, done: `${verb} ${object}: done.` });

/** A button that leads to a confirmation. @param {Parameters<typeof confirmation>} what */
export const dangerButton = (...what) => button(what[0], () => confirmation(...what), "danger");

export const toaster = html("div", { class: "toast", role: "status" });
let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  toaster.replaceChildren(text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toaster.replaceChildren(), 4000);
}

/** @param {string} name @param {Blob} content */
export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })); // never a type that a browser would run
  html("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
