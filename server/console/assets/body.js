// Shows a message's body: XML indented, bytes in hexadecimal, anything else as it is.

import { h, patch } from "./dom.js";
import { bytes } from "./format.js";
import { textOf } from "./text.js";
import { choice } from "./widgets.js";
import { indent } from "./xml.js";

const maxDumpBytes = 16384;

/**
 * @param {string} title
 * @param {import("./api.js").Message} message
 * @returns {HTMLElement}
 */
export function bodyPane(title, message) {
  const readable = textOf(message);
  const [binary, text] = [!readable, readable?.text ?? dump(message.body)];
  const isXML = /^\s*<[^\s<>]/.test(text);
  const cut = message.truncated || (binary && message.size > maxDumpBytes);
  /** @type {(pane: Element, form: string) => void} */
  const draw = (pane, form) => patch(pane,
    h("header", {}, h("h2", {}, title),
      h("span", { class: "faint" }, [bytes(message.size), binary ? "binary" : readable?.charset, cut && "only the start is shown"].filter(Boolean).join(" · ")),
      isXML && choice(`How to show ${title}`, form, [{ value: "indented", text: "Indented" }, { value: "exact", text: "Exact" }], (value) => draw(pane, value))),
    h("pre", { tabindex: 0, "data-key": form }, form === "indented" ? indent(text).flatMap(colour) : text));
  // Its handlers hold this very element, so an update must replace it, not patch it.
  const pane = h("section", { class: "card body", "data-key": Math.random() });
  draw(pane, isXML ? "indented" : "exact");
  return pane;
}

/**
 * @param {import("./xml.js").Token} token
 * @returns {(HTMLElement | string)[]}
 */
function colour({ kind, text }) {
  if (kind === "text") return [text];
  if (kind === "aside") return [h("span", { class: "xml-aside" }, text)];
  return text.split(/("[^"]*"|'[^']*')/).map((part, i) => h("span", { class: i % 2 ? "xml-value" : "xml-tag" }, part));
}

/**
 * @param {string} base64
 * @returns {string}
 */
function dump(base64) {
  const lines = atob(base64).slice(0, maxDumpBytes).match(/.{1,16}/gs) ?? [];
  return lines.map((line, i) => {
    const hex = [...line].map((c) => c.charCodeAt(0).toString(16).padStart(2, "0")).join(" ");
    return `${(i * 16).toString(16).padStart(4, "0")}  ${hex.padEnd(47)}  ${line.replace(/[^ -~]/g, "·")}`;
  }).join("\n");
}
