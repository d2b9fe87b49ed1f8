// One queue, topic or subscription: its figures, its consumers and its messages.

import { get } from "../api.js";
import { charts, spanChoice } from "../chart.js";
import { h } from "../dom.js";
import { bytes, count, counted, duration, isDeadLetterQueue, isTopic, rate, split, time } from "../format.js";
import { href } from "../route.js";
import { pager } from "../table.js";
import { status, tiles } from "../widgets.js";
import { askDelete, askMove, askRemove } from "./actions.js";
import { connectionTable } from "./connections.js";
import { messageList } from "./messages.js";
import { overview } from "./overview.js";
import { openSend } from "./send.js";

/** @typedef {import("../api.js").Destination} Destination */

/** @type {import("./index.js").View} */
export const destination = {
  id: "destination",
  title: "Destination",
  live: true,
  under: overview,
  async draw(context) {
    const { name, minutes, offset } = context.params;
    const { now, row, chart, holders } = await get("destination", { destination: name, minutes, offset, limit: 10 }, context.signal);
    const { kind, name: bare } = split(row.name);
    const holdsMessages = !isTopic(row.name);
    return [
      h("header", { class: "title" },
        h("h1", {}, h("bdi", {}, bare)), h("span", { class: "tag" }, kind), status(row),
        h("div", { class: "actions" }, actions(row, holdsMessages), spanChoice(minutes))),
      h("p", { class: `diagnosis ${row.status}` }, diagnosis(row)),
      holdsMessages ? figures(row, now) : topicFigures(row),
      charts(chart, holdsMessages),
      holders.matched > 0 && h("section", { class: "card", "data-key": "consumers" },
        h("header", {}, h("h2", {}, "Consumers")), connectionTable(holders.rows, now, false), pager(holders)),
      holdsMessages && await messageList(context, row.name, now),
    ];
  },
};

/**
 * @param {Destination} d
 * @param {boolean} holdsMessages
 * @returns {(HTMLElement | false)[]}
 */
function actions(d, holdsMessages) {
  const { kind } = split(d.name);
  const depth = d.ready + d["in-flight"] + d.delayed;
  const scope = { destination: d.name, depth };
  const dead = isDeadLetterQueue(d.name);
  /** @type {(text: string, onclick: () => void) => HTMLElement} */
  const button = (text, onclick) => h("button", { "data-key": text, onclick }, text);
  return [
    kind !== "subscription" && !dead && button("Send here", () => openSend(d.name)),
    holdsMessages && depth > 0 && button(dead ? "Send all back" : "Move all", () => askMove(scope)),
    holdsMessages && depth > 0 && button("Purge", () => askDelete(scope)),
    kind === "queue" && button("Remove", () => askRemove(scope)),
  ];
}

/**
 * @param {Destination} d
 * @param {number} now
 * @returns {HTMLElement}
 */
function figures(d, now) {
  return tiles([
    { label: "Ready", value: count(d.ready), note: `${count(d.delayed)} delayed · ${bytes(d.bytes)} in all` },
    { label: "In flight", value: count(d["in-flight"]), note: `${count(d.redelivered)} redelivered so far` },
    { label: "Consumers", value: count(d.consumers), note: `${count(d.settled)} settled of ${count(d.received)}` },
    { label: "Oldest", value: d.oldest ? duration(now - d.oldest) : "–", note: d.oldest ? `sent at ${time(d.oldest)}` : "nothing is waiting" },
    { label: "Dead-lettered", value: count(d.dead), note: `and ${count(d.expired)} expired`, tone: d.dead > 0 && "dead", link: d.dead > 0 && href("dead") },
  ]);
}

/**
 * @param {Destination} d
 * @returns {HTMLElement}
 */
function topicFigures(d) {
  return tiles([
    { label: "Published", value: count(d.received), note: "since the broker started" },
    { label: "Consumers", value: count(d.consumers), note: "a topic's messages wait in its subscriptions" },
  ]);
}

/**
 * Says why a destination has a backlog, or when that will be gone.
 * @param {Destination} d
 * @returns {string}
 */
export function diagnosis(d) {
  if (d.status === "idle" || d.status === "flowing" || d.status === "dead") return "";
  if (d.stalled) return `Its consumers hold ${counted(d["in-flight"], "message")}, and have settled none for over a minute. Disconnecting one returns what it holds.`;
  const gain = d.in - d.out;
  if (d.status === "draining") return gain < 0 ? `At this rate it is empty in about ${duration((-1000 * d.ready) / gain)}.` : "";
  if (d.consumers === 0 && d.out === 0) return "No consumer is attached.";
  if (d.out === 0 && d["in-flight"] === 0) return "Its consumers take none of these. They may be stopped, or have selectors that do not match.";
  return gain > 0 ? `The consumers do not keep up: ${rate(d.in)} messages a second come in, and ${rate(d.out)} go out.` : "";
}
