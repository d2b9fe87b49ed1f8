// What changes the broker. Each action first says what it will do, and asks.

import { command } from "../api.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { counted, isDeadLetterQueue } from "../format.js";
import { href } from "../route.js";
import { field } from "../widgets.js";

/**
 * One message, those that match a selector or died for a reason, or else all `depth` of them.
 * @typedef {{destination: string, id?: string, selector?: string, reason?: string, depth?: number}} Scope
 */

/** @type {(scope: Scope) => import("../api.js").Fields} */
const fieldsOf = ({ destination, id, selector, reason }) => ({ destination, "message-id": id, selector, reason });

/**
 * @param {Scope} scope
 * @returns {import("../dom.js").Leaf[]}
 */
function describe({ destination, id, selector, reason, depth = 0 }) {
  const where = h("code", {}, destination);
  if (id !== undefined) return ["this message in ", where];
  if (selector !== undefined) return ["every message in ", where, " that matches ", h("code", {}, selector)];
  if (reason !== undefined) return ["every message in ", where, " whose reason is ", h("code", {}, reason || "(none)")];
  return ["every message in ", where, ` (${counted(depth, "message")} now)`];
}

/** @param {Scope} scope */
export function askDelete(scope) {
  const verb = scope.depth === undefined ? "Delete" : "Purge";
  openForm({
    title: `${verb}?`, verb, destructive: true,
    content: [h("p", {}, "This deletes ", describe(scope), ", even if a consumer holds it. It cannot be undone.")],
    act: async () => `Deleted ${counted(await command("delete", fieldsOf(scope)), "message")}.`,
  });
}

/** @param {Scope} scope */
export function askRemove(scope) {
  openForm({
    title: "Remove the queue?", verb: "Remove", destructive: true,
    content: [h("p", {}, "This deletes ", describe(scope), ", and then the queue. It cannot be undone.")],
    async act() {
      const deleted = await command("delete", { destination: scope.destination, remove: "true" });
      location.hash = href("");
      return `Removed the queue and ${counted(deleted, "message")}.`;
    },
  });
}

/** @param {Scope} scope */
export function askMove(scope) {
  const back = isDeadLetterQueue(scope.destination);
  const verb = back ? "Send back" : "Move";
  openForm({
    title: `${verb}?`, verb,
    content: [
      h("p", {}, "This moves ", describe(scope), back ? " back to where it died" : "", ". A message that a consumer holds stays."),
      field(back ? "Or to another queue" : "To", h("input", { name: "to", required: !back, autofocus: true, spellcheck: "false", autocomplete: "off" })),
    ],
    async act({ to }) {
      const moved = await command(scope.reason === undefined ? "move" : "move-reason", { ...fieldsOf(scope), to: to.trim() || undefined });
      return `Moved ${counted(moved, "message")}.`;
    },
  });
}

/** @param {import("../api.js").Connection} connection */
export function askKick(connection) {
  openForm({
    title: "Disconnect?", verb: "Disconnect", destructive: true,
    content: [h("p", {}, "This closes the connection from ", h("code", {}, connection.remote),
      ". The messages that it has not settled are delivered again. The client may reconnect.")],
    async act() {
      await command("kick", { connection: connection.id });
      return "Disconnected.";
    },
  });
}
