// Indents XML for reading. It works on the text and builds no document, so a
// body that is cut off or not well-formed is still shown whole.

/** @typedef {"open" | "close" | "lone" | "aside" | "text"} Kind */
/** @typedef {{kind: Kind, text: string}} Token */

// Each alternative runs to the end of the text if it must, so none is ever tried twice.
const pattern = /<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<\?.*?(?:\?>|$)|<(?:[^<>"']+|"[^"]*(?:"|$)|'[^']*(?:'|$))*>?|[^<]+/gs;

const maxIndent = 40;

/**
 * @param {string} text
 * @returns {Kind}
 */
function kindOf(text) {
  if (text[0] !== "<" || text.startsWith("<![CDATA[")) return "text";
  if (text[1] === "!" || text[1] === "?") return "aside";
  if (text[1] === "/") return "close";
  return text.endsWith("/>") ? "lone" : "open";
}

/**
 * Returns XML's tokens with line breaks and indentation between them. An element
 * that holds only text stays on one line, and its text is not touched.
 * @param {string} xml
 * @returns {Token[]}
 */
export function indent(xml) {
  const tokens = (xml.match(pattern) ?? []).map((text) => ({ kind: kindOf(text), text }));
  /** @type {Token[]} */
  const out = [];
  let depth = 0;
  for (let i = 0; i < tokens.length; i++) {
    const { kind, text } = tokens[i];
    if (kind === "text" && !text.trim()) continue;
    if (kind === "close") depth = Math.max(depth - 1, 0);
    if (out.length) out.push({ kind: "text", text: `\n${"  ".repeat(Math.min(depth, maxIndent))}` });
    out.push({ kind, text: text.trim() });
    if (kind !== "open") continue;
    let end = i + 1;
    while (tokens[end]?.kind === "text") end++;
    if (tokens[end]?.kind === "close") while (i < end) out.push(tokens[++i]);
    else depth++;
  }
  return out;
}
