// Dialogs, and the notice that says how one ended.

import { h, patch, region, withValues } from "./dom.js";
import { reload } from "./route.js";
import { icon } from "./widgets.js";

/**
 * Opens a modal dialog, which leaves the page when it closes.
 * @param {string} title
 * @param {"" | "wide" | "drawer"} shape
 * @param {...import("./dom.js").Child} content
 * @returns {HTMLDialogElement}
 */
export function openDialog(title, shape, ...content) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { class: shape, "aria-label": title, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), h("button", { class: "plain square", "aria-label": "Close", onclick: () => dialog.close() }, icon("close"))),
    ...content);
  if (shape === "drawer") dialog.setAttribute("closedby", "any");
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export function closeDialogs() {
  for (const dialog of [...document.querySelectorAll("dialog")].reverse()) dialog.close();
}

/**
 * Opens a form whose submission changes the broker. It stays open, with what
 * was typed, if that fails.
 * @param {object} form
 * @param {string} form.title
 * @param {string} form.verb
 * @param {boolean} [form.destructive] then Cancel has the focus, so that a stray Enter does nothing
 * @param {"" | "wide"} [form.shape]
 * @param {import("./dom.js").Child[]} form.content
 * @param {(values: Record<string, string>, form: HTMLFormElement) => Promise<string>} form.act returns what to tell the user
 */
export function openForm({ title, verb, destructive = false, shape = "", content, act }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const submit = h("button", { class: destructive ? "danger" : "primary" }, verb);
  const onsubmit = withValues(async (values, form) => {
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    try {
      notify(await act(values, form));
      closeDialogs();
      reload();
    } catch (error) {
      patch(problem, error instanceof TypeError ? "The broker did not answer, so this may or may not have happened." : /** @type {Error} */ (error).message);
    }
    submit.ariaDisabled = "false";
  });
  const dialog = openDialog(title, shape, h("form", { onsubmit }, ...content, problem,
    h("footer", {}, h("button", { type: "button", autofocus: destructive, onclick: () => dialog.close() }, "Cancel"), submit)));
}

let noticeTimer = 0;

/** @param {string} text */
export function notify(text) {
  patch(region("notice"), text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => patch(region("notice")), 8000);
}
