// Who is connected, and who holds unsettled messages.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { pager, table } from "../table.js";
import { age, destinationLink, empty, figure, searchBox } from "../widgets.js";
import { askKick } from "./actions.js";
import { linkTable } from "./links.js";

/** @typedef {import("../api.js").Connection} Connection */

const shownHoldings = 6;

/** @type {import("./index.js").View} */
export const connections = {
  id: "connections",
  title: "Connections",
  live: true,
  async draw({ params: { search, offset }, signal }) {
    const page = await get("connections", { search, offset }, signal);
    return [
      h("header", { class: "title" }, h("h1", {}, "Connections"), searchBox("Filter by client or destination", search)),
      page.links && h("section", { class: "card" }, linkTable(page.links, page.now)),
      h("section", { class: "card" },
        page.rows.length ? connectionTable(page.rows, page.now, true)
          : empty(search ? "Nothing matches" : "Nobody is connected", "HTTP clients are listed while they wait for a message or hold one."),
        pager(page)),
    ];
  },
};

/**
 * @param {Connection[]} rows
 * @param {number} now
 * @param {boolean} withHoldings
 * @returns {HTMLElement}
 */
export function connectionTable(rows, now, withHoldings) {
  /** @type {import("../table.js").Column<Connection>[]} */
  const columns = [
    { label: "Client", class: withHoldings ? "short" : "grow", cell: (c) => h("bdi", { class: "strong", title: `Connection ${c.id}` }, c["client-id"] || c.remote) },
    { label: "User", class: "short widest-only", cell: (c) => (c.user ? h("bdi", {}, c.user) : h("span", { class: "faint" }, "–")) },
    { label: "From", class: "wide-only", cell: (c) => [c.remote, h("span", { class: "tag" }, c.transport)] },
    { label: "Unsettled", class: "number", cell: (c) => figure(c["in-flight"]) },
    { label: "Connected", class: "number wide-only", cell: (c) => age(c.since, now) },
    { label: "", class: "number", cell: (c) => h("button", { class: "small", onclick: () => askKick(c) }, "Disconnect") },
  ];
  if (withHoldings) columns.splice(3, 0, { label: "Consumes", class: "grow", cell: holdings });
  return table({ label: "Connections", columns, rows, key: (c) => c.id });
}

/**
 * @param {Connection} connection
 * @returns {HTMLElement}
 */
function holdings(connection) {
  const all = (connection.holdings ?? []).toSorted((a, b) => b["in-flight"] - a["in-flight"]);
  return h("ul", { class: "holdings" },
    all.slice(0, shownHoldings).map((holding) =>
      h("li", {}, destinationLink(holding.durable || holding.destination), holding["in-flight"] > 0 && h("span", { class: "faint" }, ` holds ${count(holding["in-flight"])}`))),
    all.length > shownHoldings && h("li", { class: "faint" }, `and ${count(all.length - shownHoldings)} more`),
    all.length === 0 && h("li", { class: "faint" }, "–"));
}
