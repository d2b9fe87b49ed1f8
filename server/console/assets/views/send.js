// Sending a message by hand.

import { send } from "../api.js";
import { openForm } from "../dialog.js";
import { h } from "../dom.js";
import { assignments } from "../format.js";
import { field } from "../widgets.js";

/** @type {(name: string, props?: import("../dom.js").Props) => HTMLInputElement} */
const input = (name, props) => h("input", { name, spellcheck: "false", autocomplete: "off", ...props });

/** @param {string} destination */
export function openSend(destination) {
  const body = h("textarea", { class: "code", rows: 8, spellcheck: "false", autofocus: Boolean(destination) });
  /** @type {HTMLInputElement} */
  const file = h("input", { type: "file", onchange: () => (body.disabled = Boolean(file.files?.length)) });
  openForm({
    title: "Send a message", verb: "Send", shape: "wide",
    content: [
      field("Destination", input("destination", { value: destination, required: true, autofocus: !destination, placeholder: "orders, or topic://prices" })),
      field("Body", body),
      field("Or a file, byte for byte", file),
      h("div", { class: "fields" },
        field("Content type", input("content-type", { placeholder: "application/xml" })),
        field("Key", input("key")),
        field("Group", input("group")),
        field("Priority", input("priority", { placeholder: "4", inputmode: "numeric" })),
        field("Delay", input("delay", { placeholder: "30s" })),
        field("Time to live", input("time-to-live", { placeholder: "2h" }))),
      field("X-headers, one a line", h("textarea", { name: "x", class: "code", rows: 2, spellcheck: "false", placeholder: "region=NL" })),
    ],
    async act({ destination: to, x, ...headers }) {
      const given = Object.fromEntries(Object.entries(headers).filter(([, value]) => value.trim()));
      const id = await send(to.trim(), file.files?.[0] ?? new Blob([body.value]), { ...given, ...assignments(x, "x.") });
      return `Sent as ${id}.`;
    },
  });
}
