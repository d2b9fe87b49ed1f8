// Numbers, times and names as the console writes them.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const tenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @type {(n: number) => string} */
export const count = (n) => whole.format(n);

/** @type {(n: number) => string} */
export const compact = (n) => short.format(n);

/** @type {(perSecond: number) => string} */
export const rate = (perSecond) => (perSecond < 10 ? tenths : whole).format(perSecond);

/** @type {(n: number, noun: string) => string} */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/**
 * @param {number} n
 * @returns {string}
 */
export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${rate(n / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * Writes a duration in its two largest units.
 * @param {number} milliseconds
 * @returns {string}
 */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const parts = [Math.floor(seconds / 86400), Math.floor(seconds / 3600) % 24, Math.floor(seconds / 60) % 60, seconds % 60];
  const first = seconds ? parts.findIndex((n) => n > 0) : 3;
  return parts.map((n, i) => `${n}${"dhms"[i]}`).slice(first, first + 2).join(" ");
}

/**
 * Writes a local time, with its date unless that is today.
 * @param {number} at
 * @returns {string}
 */
export function time(at) {
  const date = new Date(at);
  const clock = date.toLocaleTimeString("en-GB");
  return date.toDateString() === new Date().toDateString() ? clock : `${date.toLocaleDateString("en-GB", { day: "numeric", month: "short" })} ${clock}`;
}

/**
 * @param {string} destination
 * @returns {{kind: string, name: string}}
 */
export function split(destination) {
  const at = destination.indexOf("://");
  return at < 0 ? { kind: "queue", name: destination } : { kind: destination.slice(0, at), name: destination.slice(at + 3) };
}

/** @type {(destination: string) => boolean} */
export const isDeadLetterQueue = (destination) => destination.startsWith("queue://DLQ.");

/** @type {(destination: string) => boolean} */
export const isTopic = (destination) => split(destination).kind.endsWith("topic");

/**
 * Reads lines of NAME=VALUE into fields whose names start with a prefix.
 * @param {string} text
 * @param {string} prefix
 * @returns {Record<string, string>}
 */
export function assignments(text, prefix) {
  /** @type {Record<string, string>} */
  const fields = {};
  for (const line of text.split(/\r?\n/).filter((each) => each.trim())) {
    const at = line.indexOf("=");
    const name = line.slice(0, Math.max(at, 0)).trim();
    if (!name) throw new SyntaxError(`“${line}” is not of the form name=value.`);
    if (prefix + name in fields) throw new SyntaxError(`“${name}” is given twice.`);
    fields[prefix + name] = line.slice(at + 1).trim();
  }
  return fields;
}
