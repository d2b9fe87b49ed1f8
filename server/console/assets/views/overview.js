// Which queue is backing up, and since when.

import { get } from "../api.js";
import { charts, spanChoice, sparkline } from "../chart.js";
import { h } from "../dom.js";
import { count, counted, rate } from "../format.js";
import { change } from "../route.js";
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
      tiles([
        { label: "Ready", value: count(summary.ready), note: `and ${count(summary.delayed)} delayed` },
        { label: "In flight", value: count(summary["in-flight"]), note: "delivered, not settled" },
        { label: "Consumers", value: count(summary.consumers), note: `on ${counted(total, "destination")}` },
        { label: "Backing up", value: count(summary["backing-up"]), note: "deeper than a minute ago", tone: summary["backing-up"] > 0 && "backing-up" },
        { label: "Dead letters", value: count(summary["dead-letters"]), note: "given up on", tone: summary["dead-letters"] > 0 && "dead" },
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
  return [
    { label: "Name", sort: "name", class: "grow", cell: (d) => destinationLink(d.name, true) },
    { label: "Status", sort: "status", cell: status },
    { label: "Depth", class: "wide-only", cell: (d) => sparkline(d.sparkline ?? [0], d.status) },
    { label: "Ready", sort: "ready", class: "number", cell: (d) => figure(d.ready) },
    { label: "In flight", sort: "in-flight", class: "number wide-only", cell: (d) => figure(d["in-flight"]) },
    { label: "Consumers", sort: "consumers", class: "number wide-only", cell: (d) => figure(d.consumers) },
    { label: "In/s", sort: "in", class: "number widest-only", cell: (d) => figure(d.in, rate) },
    { label: "Out/s", sort: "out", class: "number widest-only", cell: (d) => figure(d.out, rate) },
    { label: "Oldest", sort: "oldest", class: "number wide-only", cell: (d) => age(d.oldest, now) },
  ];
}

/**
 * @param {number} total
 * @returns {HTMLElement}
 */
function nothing(total) {
  if (total) return empty("Nothing matches", "No destination of this kind has all of these words in its name.");
  return empty("No destinations yet", "A queue comes into being with its first message. Send one from here, or run ", h("code", {}, "womp put orders 'two crates'"));
}
