// Reads a body that is text in another encoding than UTF-8, which the broker passes on as bytes.

/**
 * Returns a body's text and what it was decoded from; or nothing if it is only bytes.
 * @param {import("./api.js").Message} message
 * @returns {{text: string, charset?: string} | undefined}
 */
export function textOf({ body, encoding, "content-type": contentType = "" }) {
  if (!encoding) return { text: body };
  const raw = atob(body);
  const charset = (raw.startsWith("\xff\xfe") && "utf-16le") || (raw.startsWith("\xfe\xff") && "utf-16be") ||
    /;\s*charset="?([\w.:-]+)/i.exec(contentType)?.[1] || /^<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)/.exec(raw)?.[1];
  if (!charset) return undefined;
  try {
    // As a stream, since the body may be cut off inside a character.
    return { text: new TextDecoder(charset, { fatal: true }).decode(Uint8Array.from(raw, (c) => c.charCodeAt(0)), { stream: true }), charset };
  } catch {
    return undefined;
  }
}
