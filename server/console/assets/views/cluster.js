// Which node leads, and how far the others are.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { table } from "../table.js";

/** @typedef {import("../api.js").ClusterNode} ClusterNode */

/** @type {Record<string, string>} */
const tones = { leader: "flowing", follower: "draining", candidate: "backing-up", joining: "backing-up", unreachable: "dead" };

/** @type {(read: (node: ClusterNode) => number) => (node: ClusterNode) => string} */
const known = (read) => (node) => (node.role === "unreachable" ? "–" : count(read(node)));

/** @type {import("../table.js").Column<ClusterNode>[]} */
const columns = [
  { label: "Node", cell: (n) => h("bdi", { class: "strong" }, n.name) },
  { label: "Role", cell: (n) => h("span", { class: `status ${tones[n.role] ?? "idle"}` }, n.role) },
  { label: "Clients", class: "wide-only", cell: (n) => n.advertise || "–" },
  { label: "Replication", class: "widest-only", cell: (n) => n.address },
  { label: "Term", class: "number wide-only", cell: known((n) => n.term) },
  { label: "Entries behind", class: "number", cell: known((n) => n.lag) },
  { label: "Problem", class: "grow", cell: (n) => h("span", { title: n.problem }, n.problem) },
];

/** @type {import("./index.js").View} */
export const cluster = {
  id: "cluster",
  title: "Cluster",
  live: true,
  async draw({ signal }) {
    const nodes = await get("nodes", {}, signal);
    return [
      h("header", { class: "title" }, h("h1", {}, "Cluster")),
      h("section", { class: "card" }, table({ label: "Nodes", columns, rows: nodes, key: (n) => n.name })),
    ];
  },
};
