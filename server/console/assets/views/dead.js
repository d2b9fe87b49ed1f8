// Why did these die? And sending them back.

import { get, orRefusal, Refusal } from "../api.js";
import { h } from "../dom.js";
import { count, counted, duration } from "../format.js";
import { href } from "../route.js";
import { pager } from "../table.js";
import { destinationLink, empty, searchBox } from "../widgets.js";
import { askDelete, askMove } from "./actions.js";

const shownReasons = 5;

/** @type {import("./index.js").View} */
export const deadLetters = {
  id: "dead",
  title: "Dead letters",
  live: true,
  async draw({ params: { search, offset }, signal, once }) {
    const page = await get("destinations", { kind: "dead", status: "dead", search, offset, limit: 10 }, signal);
    const cards = await Promise.all(page.rows.map(async (d) =>
      // Reading a queue is costly, so one that keeps growing is read again only when it has doubled.
      card(d, page.now, await once(`${d.name} ${scale(d.ready)}`, () => orRefusal(get("reasons", { destination: d.name }, signal))))));
    return [
      h("header", { class: "title" }, h("h1", {}, "Dead letters"), searchBox("Filter by name", search)),
      cards.length ? cards : h("section", { class: "card" },
        empty(search ? "Nothing matches" : "No dead letters", "A message that keeps failing ends up here, with the reason.")),
      pager(page),
    ];
  },
};

/** @type {(depth: number) => string} */
const scale = (depth) => (depth < 64 ? String(depth) : `2^${Math.floor(Math.log2(depth))}`);

/**
 * @param {import("../api.js").Destination} d
 * @param {number} now
 * @param {import("../api.js").Answers["reasons"] | Refusal} why
 * @returns {HTMLElement}
 */
function card(d, now, why) {
  const scope = { destination: d.name, depth: d.ready + d["in-flight"] + d.delayed };
  return h("section", { class: "card", "data-key": d.name },
    h("header", {}, h("h2", {}, destinationLink(d.name)),
      h("span", { class: "faint" }, `${counted(scope.depth, "message")} · the oldest was sent ${duration(now - d.oldest)} ago`),
      h("div", { class: "actions" },
        h("a", { class: "button", href: href("destination", { name: d.name }) }, "Look at them"),
        h("button", { onclick: () => askMove(scope) }, "Send all back"),
        h("button", { onclick: () => askDelete(scope) }, "Purge"))),
    why instanceof Refusal ? h("p", { class: "problem" }, why.message) : reasons(why, scope));
}

/**
 * @param {import("../api.js").Answers["reasons"]} why
 * @param {{destination: string, depth: number}} scope
 * @returns {HTMLElement}
 */
function reasons({ reasons: all, read }, { destination, depth }) {
  const remarks = [all.length > shownReasons && `And ${counted(all.length - shownReasons, "other reason")}.`, read < depth && `Counted among the first ${count(read)}.`];
  return h("ul", { class: "reasons" },
    all.slice(0, shownReasons).map(({ reason, count: n }) =>
      h("li", { "data-key": reason },
        h("b", {}, count(n)), h("progress", { max: read, value: n, "aria-hidden": "true" }), h("bdi", {}, reason || "No reason was given"),
        h("button", { class: "small", onclick: () => askMove({ destination, reason }) }, "Send these back"))),
    remarks.some(Boolean) && h("li", { class: "faint remark" }, remarks.filter(Boolean).join(" ")));
}
