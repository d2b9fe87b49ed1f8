// What is in a queue: a page of its messages, searched by selector.

import { get, orRefusal, Refusal } from "../api.js";
import { h, withValues } from "../dom.js";
import { bytes, isDeadLetterQueue } from "../format.js";
import { change, reload } from "../route.js";
import { pageButton, table } from "../table.js";
import { textOf } from "../text.js";
import { age, empty } from "../widgets.js";
import { askDelete, askMove } from "./actions.js";
import { openMessage } from "./message.js";

const pageSize = 25;

/**
 * The broker pages only forwards, so `trail` in the address keeps the way back.
 * @param {import("./index.js").Context} context
 * @param {string} destination
 * @param {number} now
 * @returns {Promise<HTMLElement>}
 */
export async function messageList({ params: { selector, trail }, signal, once }, destination, now) {
  const cursors = trail ? trail.split(" ") : [];
  const query = { destination, selector, after: cursors.at(-1), limit: pageSize };
  const page = await once(JSON.stringify(query), () => orRefusal(get("messages", query, signal)));
  const search = withValues((values) => {
    change({ selector: values.selector.trim(), trail: "" });
    reload();
  });
  const dead = isDeadLetterQueue(destination);
  const found = page instanceof Refusal ? [] : page.messages;
  const next = page instanceof Refusal ? undefined : page.next;

  return h("section", { class: "card", "data-key": "messages" },
    h("header", {}, h("h2", {}, "Messages"),
      h("form", { class: "selector", role: "search", onsubmit: search },
        h("input", {
          type: "search", name: "selector", value: selector ?? "", "aria-label": "Selector", spellcheck: "false", autocomplete: "off",
          placeholder: "region = 'NL' AND XPATH '//order[price > 100]'",
        }),
        h("button", {}, "Search")),
      selector && found.length > 0 && [
        h("button", { "data-key": "move", onclick: () => askMove({ destination, selector }) }, dead ? "Send matches back" : "Move matches"),
        h("button", { "data-key": "delete", onclick: () => askDelete({ destination, selector }) }, "Delete matches"),
      ],
      h("button", { onclick: reload, title: "The list holds still until you read it again" }, "Refresh")),
    page instanceof Refusal ? h("p", { class: "problem", role: "alert" }, page.message)
      : found.length ? table({ label: "Messages", columns: columns(destination, now), rows: found, key: (m) => m["message-id"] })
        : empty(selector ? "No message matches" : "No messages", "The list holds still while you read it; Refresh reads it again."),
    (cursors.length > 0 || next) && h("footer", { class: "pager" },
      h("span", {}, `Page ${cursors.length + 1}`),
      pageButton("Previous", cursors.length > 0, () => change({ trail: cursors.slice(0, -1).join(" ") })),
      pageButton("Next", Boolean(next), () => change({ trail: [...cursors, next].join(" ") }))));
}

/**
 * @param {import("../api.js").Message} m
 * @returns {string}
 */
export function preview(m) {
  return (textOf(m)?.text ?? "(binary)").replace(/\s+/g, " ").trim() || "(empty)";
}

/**
 * @param {string} destination
 * @param {number} now
 * @returns {import("../table.js").Column<import("../api.js").Message>[]}
 */
function columns(destination, now) {
  /** @type {ReturnType<typeof columns>} */
  const particular = isDeadLetterQueue(destination) ? [
    { label: "Why it died", class: "reason", cell: (m) => h("bdi", { title: m["dead-reason"] }, m["dead-reason"]) },
  ] : [
    { label: "Key", class: "short widest-only", cell: (m) => h("bdi", {}, m.key) },
    { label: "State", cell: (m) => h("span", { class: `state ${m.state}` }, m.state) },
    { label: "Priority", class: "number widest-only", cell: (m) => m.priority },
    { label: "Deliveries", class: "number wide-only", cell: (m) => m["delivery-count"] },
  ];
  return [
    { label: "Body", class: "grow", cell: (m) => h("button", { class: "opens code", onclick: () => openMessage(destination, m["message-id"]) }, preview(m)) },
    ...particular,
    { label: "Size", class: "number wide-only", cell: (m) => bytes(m.size) },
    { label: "Age", class: "number", cell: (m) => age(m.timestamp, now) },
  ];
}
