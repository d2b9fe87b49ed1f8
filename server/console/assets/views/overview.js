// Which queue is backing up, and since when.

import { get } from "../api.js";
import { charts, spanChoice, sparkline } from "../chart.js";
import { h } from "../dom.js";
import { bytes, count, counted, isTopic, rate } from "../format.js";
import { change, href } from "../route.js";
import { pager, table } from "../table.js";
import { age, choice, destinationLink, empty, figure, searchBox, status, tiles } from "../widgets.js";

const kinds = { queue: "Queues", topic: "Topics", subscription: "Subscriptions", dead: "Dead letters", temporary: "Temporary" };

/** @type {import("./index.js").View} */
export const overview = {
  id: "",
  title: "Overview",
  live: true,
  async draw({ params: { kind = "", search, sort = "status", offset, minutes }, signal }) {
    const answer = await get("destinations", { kind, search, sort, offset, minutes }, signal);
    const { summary, rows, now } = answer;
    const total = Object.values(summary.kinds).reduce((sum, n) => sum + n, 0);
    return [
      h("header", { class: "title" }, h("h1", {}, "Overview"), spanChoice(minutes)),
      storeWarning(summary),
      tiles([
        { label: "Ready", value: count(summary.ready), note: `and ${count(summary.delayed)} delayed` },
        { label: "In flight", value: count(summary["in-flight"]), note: "delivered, not settled" },
        { label: "Consumers", value: count(summary.consumers), note: `on ${counted(total, "destination")}`, link: href("connections") },
        { label: "Backing up", value: count(summary["backing-up"]), note: "deeper than a minute ago", tone: summary["backing-up"] > 0 && "backing-up" },
        { label: "Dead letters", value: count(summary["dead-letters"]), note: "given up on", tone: summary["dead-letters"] > 0 && "dead", link: href("dead") },
      ]),
      charts(answer.chart),
      h("section", { class: "card" },
        h("header", {}, kindChoice(kind, summary.kinds, total), searchBox("Filter by name", search)),
        rows.length ? table({ label: "Destinations", columns: columns(now), rows, key: (d) => d.name, sorted: sort }) : nothing(total),
        pager(answer)),
    ];
  },
};

/**
 * @param {import("../api.js").Summary} summary
 * @returns {HTMLElement | false}
 */
function storeWarning({ "store-bytes": held, "free-bytes": free }) {
  return free <= (held + free) / 10 && h("p", { class: "problem", role: "alert" },
    h("strong", {}, "The store is nearly full. "), `It holds ${bytes(held)} of messages and has room for ${bytes(free)} more; past that, sends are refused. `,
    "Consuming or purging makes room, as does more disk or a higher ", h("code", {}, "--max-store"), ".");
}

/**
 * @param {string} chosen
 * @param {Record<string, number>} counts
 * @param {number} total
 * @returns {HTMLElement}
 */
function kindChoice(chosen, counts, total) {
  /** @type {(value: string, label: string, n: number) => {value: string, text: import("../dom.js").Child}} */
  const option = (value, label, n) => ({ value, text: [label, h("span", { class: "faint" }, ` ${count(n)}`)] });
  const present = Object.entries(kinds).filter(([kind]) => counts[kind] || kind === chosen);
  return choice("Kind", chosen, [option("", "All", total), ...present.map(([kind, label]) => option(kind, label, counts[kind] ?? 0))],
    (kind) => change({ kind, offset: "" }));
}

/**
 * @param {number} now
 * @returns {import("../table.js").Column<import("../api.js").Destination>[]}
 */
function columns(now) {
  /** @type {(d: import("../api.js").Destination, n: number, format?: (n: number) => string) => HTMLElement} */
  const held = (d, n, format) => (isTopic(d.name) ? h("span", { class: "faint", title: "A topic's messages wait in its subscriptions" }, "–") : figure(n, format));
  return [
    { label: "Name", sort: "name", class: "grow", cell: (d) => destinationLink(d.name, true) },
    { label: "Status", sort: "status", cell: status },
    { label: "Depth", class: "wide-only", cell: (d) => sparkline(d.sparkline ?? [0], d.status) },
    { label: "Ready", sort: "ready", class: "number", cell: (d) => held(d, d.ready) },
    { label: "In flight", sort: "in-flight", class: "number wide-only", cell: (d) => held(d, d["in-flight"]) },
    { label: "Consumers", sort: "consumers", class: "number wide-only", cell: consumers },
    { label: "In/s", sort: "in", class: "number widest-only", cell: (d) => figure(d.in, rate) },
    { label: "Out/s", sort: "out", class: "number widest-only", cell: (d) => held(d, d.out, rate) },
    { label: "Oldest", sort: "oldest", class: "number wide-only", cell: (d) => age(d.oldest, now) },
  ];
}

/**
 * @param {import("../api.js").Destination} d
 * @returns {HTMLElement}
 */
function consumers(d) {
  const missed = d.consumers === 0 && (d.status === "backing-up" || d.status === "waiting");
  return missed ? h("span", { class: "warning" }, "none") : figure(d.consumers);
}

/**
 * @param {number} total
 * @returns {HTMLElement}
 */
function nothing(total) {
  if (total) return empty("Nothing matches", "No destination of this kind has all of these words in its name.");
  return empty("No destinations yet", "A queue comes into being with its first message. Send one from here, or run ", h("code", {}, "womp put orders 'two crates'"));
}
