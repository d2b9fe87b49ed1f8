// The broker's answers, and how to ask for them.

/** @typedef {"backing-up" | "held" | "dead" | "waiting" | "draining" | "flowing" | "idle"} Status */
/**
 * @typedef {{name: string, ready: number, "in-flight": number, delayed: number, consumers: number, bytes: number,
 *   oldest: number, received: number, settled: number, redelivered: number, expired: number, dead: number,
 *   in: number, out: number, change: number, since: number, stalled: boolean, status: Status, sparkline?: number[]}} Destination
 */
/** @typedef {{from: number, to: number, depth: number[], in: number[], out: number[]}} Chart */
/**
 * @template Row
 * @typedef {{rows: Row[], offset: number, limit: number, matched: number}} Page
 */
/**
 * @typedef {{ready: number, "in-flight": number, delayed: number, consumers: number, "dead-letters": number,
 *   "backing-up": number, "store-bytes": number, "free-bytes": number, kinds: Record<string, number>}} Summary
 */
/** @typedef {{destination: string, subscription: string, durable: string, "in-flight": number}} Holding */
/**
 * @typedef {{id: string, "client-id": string, user: string, transport: string, remote: string, since: number,
 *   "in-flight": number, holdings: Holding[] | null}} Connection
 */
/**
 * @typedef {{target: string, broker: string, mode: string, state: string, since: number, error: string, connection: string,
 *   waiting: number, oldest: number, "in-flight": number, moved: number}} Link
 */
/**
 * @typedef {{"message-id": string, destination: string, state?: string, timestamp: number, "delivery-mode"?: string,
 *   "delivery-count": number, priority: number, "time-to-live"?: number, delay?: number, "content-type"?: string,
 *   "correlation-id"?: string, "reply-to"?: string, key?: string, group?: string, "duplicate-id"?: string,
 *   "original-destination"?: string, "dead-reason"?: string, "original-time-to-live"?: number,
 *   "x-headers"?: {id: string, type?: string, value: string}[],
 *   size: number, encoding?: "base64", body: string, truncated?: boolean}} Message
 */
/** @typedef {{name: string, role: string, address: string, advertise: string, term: number, lag: number, problem: string}} ClusterNode */
/**
 * @typedef {object} Answers
 * @property {{user: string, rules: string[], clustered: boolean}} about
 * @property {ClusterNode[]} nodes
 * @property {Page<Destination> & {now: number, summary: Summary, chart: Chart}} destinations
 * @property {{now: number, row: Destination, chart: Chart, holders: Page<Connection>}} destination
 * @property {Page<Connection> & {now: number, links: Link[] | null}} connections
 * @property {{messages: Message[], next?: string}} messages
 * @property {Message} message
 * @property {{reasons: {reason: string, count: number}[], read: number}} reasons
 */
/** @typedef {Record<string, string | number | undefined>} Fields */

/** The broker said no, and why. */
export class Refusal extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/**
 * Only undefined is left out. An empty selector must reach the broker, which
 * refuses it, or deleting some messages could turn into deleting all.
 * @param {Fields} fields
 * @returns {URLSearchParams}
 */
function encode(fields) {
  return new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined).map(([name, value]) => [name, String(value)]));
}

/**
 * Returns a URL beside the page's own, without the credentials that fetch would refuse.
 * @param {string} path
 * @param {Fields} [fields]
 * @returns {string}
 */
export function address(path, fields = {}) {
  return new URL(`${path}?${encode(fields)}`, location.origin + location.pathname).href;
}

/**
 * @param {string} url
 * @param {RequestInit} options
 * @returns {Promise<Response>}
 */
async function call(url, options) {
  const response = await fetch(url, options);
  if (response.ok) return response;
  if (response.headers.get("Content-Type") !== "application/problem+json") throw new Error(`HTTP status ${response.status}`);
  const problem = await response.json();
  throw new Refusal(problem.code, problem.detail);
}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Fields} [fields]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export async function get(name, fields, signal) {
  return (await call(address(`console/api/${name}`, fields), { signal })).json();
}

/**
 * Runs a command, and returns how many messages it touched. A move that leaves messages behind throws a Refusal.
 * @param {"delete" | "move" | "move-reason" | "kick"} name
 * @param {Fields} fields
 * @returns {Promise<number>}
 */
export async function command(name, fields) {
  const response = await call(address(`console/api/${name}`), { method: "POST", body: encode(fields) });
  const { count, incomplete } = await response.json();
  if (incomplete) throw new Refusal(incomplete.code, `Moved ${count}, and left others behind: ${incomplete.text}`);
  return count;
}

/**
 * Sends a message, and returns its id.
 * @param {string} destination a name with its prefix, or a queue's bare name
 * @param {Blob} body
 * @param {Fields} headers
 * @returns {Promise<string>}
 */
export async function send(destination, body, headers) {
  const [, written, path, name] = /^(?:((?:temp-)?(?:queue|topic)):\/\/|\/(queue|topic)s?\/)?(.*)$/s.exec(destination) ?? [];
  const url = address(`${written ?? path ?? "queue"}s/${encodeURIComponent(name)}/`, headers);
  return (await call(url, { method: "POST", body })).headers.get("Womp-Message-Id") ?? "";
}

/**
 * Yields a refusal as a value, for a part of a page that may fail on its own.
 * @template T
 * @param {Promise<T>} answer
 * @returns {Promise<T | Refusal>}
 */
export function orRefusal(answer) {
  return answer.catch((error) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}
