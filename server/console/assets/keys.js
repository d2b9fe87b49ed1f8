// Shortcuts. Everything that they do can also be reached with Tab and Enter.

import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { current, href, reload } from "./route.js";
import { views } from "./views/index.js";
import { openSend } from "./views/send.js";

const tabs = () => views.filter((view) => !view.under);

export function showKeys() {
  const keys = [
    ["/", "Search"], ["j  k", "Next and previous row; arrows work within a table"], ["Enter", "Open the row"],
    [`1 – ${tabs().length}`, tabs().map((view) => view.title).join(", ")],
    ["s", "Send a message"], ["r", "Read again"], ["p", "Pause or resume updates"], ["Esc", "Close"],
  ];
  openDialog("Keyboard shortcuts", "", h("dl", { class: "facts" }, keys.map(([key, what]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, what)])));
}

/** @param {number} step */
function moveRow(step) {
  const rows = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main .opens")]);
  const at = rows.findIndex((row) => row.closest("tr")?.contains(document.activeElement));
  rows[at < 0 ? 0 : at + step]?.focus();
}

/** @param {() => void} togglePause */
export function listenForKeys(togglePause) {
  /** @type {Map<string, () => unknown>} */
  const anywhere = new Map([
    ["/", () => /** @type {HTMLElement | null} */ (document.querySelector("main [type=search]"))?.focus()],
    ["j", () => moveRow(1)],
    ["k", () => moveRow(-1)],
    ["s", () => openSend(current().params.name ?? "")],
    ["r", reload],
    ["p", togglePause],
    ["?", showKeys],
  ]);
  tabs().forEach((view, i) => anywhere.set(String(i + 1), () => (location.hash = href(view.id))));

  /** @type {(key: string, target: Element) => (() => unknown) | undefined} */
  const actionOf = (key, target) => {
    if (key === "ArrowDown" && target.matches("tbody *, [type=search]")) return () => moveRow(1);
    if (key === "ArrowUp" && target.matches("tbody *")) return () => moveRow(-1);
    return target.matches("input, textarea, select") ? undefined : anywhere.get(key);
  };
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    const action = event.target instanceof Element && actionOf(event.key, event.target);
    if (action) {
      event.preventDefault();
      action();
    }
  });
}
