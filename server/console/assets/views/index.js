// The views, in the order of their tabs. A new one is a file and a line here.

import { connections } from "./connections.js";
import { deadLetters } from "./dead.js";
import { destination } from "./destination.js";
import { overview } from "./overview.js";
import { rules } from "./rules.js";

/**
 * @typedef {object} Context
 * @property {import("../route.js").Params} params
 * @property {AbortSignal} signal
 * @property {<T>(key: string, load: () => Promise<T>) => Promise<T>} once
 *   keeps an answer through the timed refreshes, for what is costly to read or should hold still
 */
/**
 * @typedef {object} View
 * @property {string} id
 * @property {string} title
 * @property {boolean} live whether it is drawn again every two seconds
 * @property {View} [under] the view whose tab it shares
 * @property {(context: Context) => Promise<import("../dom.js").Child[]>} draw
 */

/** @type {View[]} */
export const views = [overview, destination, deadLetters, connections, rules];
