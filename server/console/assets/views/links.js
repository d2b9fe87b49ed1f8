// The links to other brokers: whether each is up, and how far behind.

import { h } from "../dom.js";
import { table } from "../table.js";
import { age, figure } from "../widgets.js";

/** @typedef {import("../api.js").Link} Link */

/** @type {Record<string, [text: string, tone: string]>} */
const states = {
  up: ["Up", "flowing"],
  down: ["Down", "dead"],
  connecting: ["Connecting", "waiting"],
  standby: ["Standby", "idle"],
  "in-doubt": ["In doubt", "held"],
};

/**
 * @param {Link[]} rows
 * @param {number} now
 * @returns {HTMLElement}
 */
export function linkTable(rows, now) {
  /** @type {import("../table.js").Column<Link>[]} */
  const columns = [
    { label: "Link", class: "short", cell: (l) => h("bdi", { class: "strong", title: l.target }, l.target) },
    { label: "Mode", class: "wide-only", cell: (l) => l.mode },
    { label: "State", class: "grow", cell: state },
    { label: "For", class: "number wide-only", cell: (l) => age(l.since, now) },
    { label: "Waiting", class: "number", cell: (l) => figure(l.waiting) },
    { label: "Oldest", class: "number wide-only", cell: (l) => age(l.oldest, now) },
    { label: "In flight", class: "number wide-only", cell: (l) => figure(l["in-flight"]) },
    { label: "Moved", class: "number wide-only", cell: (l) => figure(l.moved) },
  ];
  return table({ label: "Links", columns, rows, key: (l) => `${l.mode} ${l.target}` });
}

/**
 * @param {Link} link
 * @returns {HTMLElement}
 */
function state(link) {
  const [text, tone] = link.state === "up" && link.error ? ["Refused", "held"] : states[link.state] ?? [link.state, "idle"];
  return h("span", { class: `status ${tone}`, title: link.error }, text, link.error && h("bdi", { class: "since" }, ` ${link.error}`));
}
