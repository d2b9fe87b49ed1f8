// One message, whole, in a drawer.

import { address, get } from "../api.js";
import { bodyPane } from "../body.js";
import { notify, openDialog } from "../dialog.js";
import { h } from "../dom.js";
import { duration, isDeadLetterQueue, time } from "../format.js";
import { href, reload } from "../route.js";
import { askDelete, askMove } from "./actions.js";

/**
 * @param {string} destination
 * @param {string} id
 */
export async function openMessage(destination, id) {
  const fields = { destination, "message-id": id };
  const message = await get("message", fields).catch((error) => notify(error.message));
  if (!message) return reload();
  if (document.querySelector("dialog")) return; // a double click asked twice

  openDialog("Message", "drawer",
    h("div", { class: "actions" },
      h("button", { onclick: () => askMove({ destination, id }) }, isDeadLetterQueue(destination) ? "Send back" : "Move"),
      h("a", { class: "button", href: href("rules", { destination, message: id }) }, "Try a rule"),
      h("a", { class: "button", href: address("console/api/body", fields), download: true }, "Download"),
      h("button", { onclick: () => askDelete({ destination, id }) }, "Delete")),
    message["dead-reason"] && h("p", { class: "problem" }, h("strong", {}, "Why it died: "), h("bdi", {}, message["dead-reason"])),
    facts("Headers", headers(message)),
    facts("X-headers", (message["x-headers"] ?? []).map((x) => [x.type ? `${x.id} (${x.type})` : x.id, x.value])),
    bodyPane("Body", message));
}

/**
 * @param {import("../api.js").Message} m
 * @returns {[string, string][]}
 */
function headers(m) {
  const plain = /** @type {const} */ ([
    "message-id", "state", "original-destination", "content-type", "delivery-mode", "priority", "delivery-count",
    "key", "group", "correlation-id", "reply-to", "duplicate-id",
  ]);
  /** @type {[string, string][]} */
  const all = plain.map((name) => [name, String(m[name] ?? "")]);
  all.splice(2, 0, ["timestamp", time(m.timestamp)]);
  for (const name of /** @type {const} */ (["delay", "time-to-live", "original-time-to-live"])) {
    const milliseconds = m[name];
    if (milliseconds) all.push([name, duration(milliseconds)]);
  }
  return all.filter(([, value]) => value);
}

/**
 * @param {string} title
 * @param {[string, string][]} pairs
 * @returns {HTMLElement | false}
 */
function facts(title, pairs) {
  return pairs.length > 0 && h("section", {}, h("h3", {}, title),
    h("dl", { class: "facts code" }, pairs.map(([name, value]) => [h("dt", {}, h("bdi", {}, name)), h("dd", {}, h("bdi", {}, value))])));
}
