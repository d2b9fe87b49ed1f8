// Small parts that several views use.

import { h, svg } from "./dom.js";
import { count, duration, split, time } from "./format.js";
import { change, href } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */

const icons = {
  close: "M4 4l8 8M12 4l-8 8",
  keys: "M2.5 4h11a1 1 0 011 1v6a1 1 0 01-1 1h-11a1 1 0 01-1-1V5a1 1 0 011-1zM4.5 6.8h0M8 6.8h0M11.5 6.8h0M5.5 9.5h5",
  theme: "M13.5 9.5A5.8 5.8 0 016.5 2.5a5.8 5.8 0 107 7z",
};

/** @type {(name: keyof typeof icons) => SVGElement} */
export const icon = (name) => svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: icons[name] }));

/** @type {(title: string, ...text: Child[]) => HTMLElement} */
export const empty = (title, ...text) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...text));

/** @type {(label: string, control: HTMLElement) => HTMLElement} */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * Writes a figure, faintly if it is zero.
 * @type {(n: number, format?: (n: number) => string) => HTMLElement}
 */
export const figure = (n, format = count) => h("span", { class: n === 0 && "faint" }, format(n));

/** @type {(at: number, now: number) => HTMLElement} */
export const age = (at, now) => (at ? h("span", { title: time(at) }, duration(now - at)) : h("span", { class: "faint" }, "–"));

/**
 * @param {{label: string, value: string, note: string, tone?: string | false, link?: string | false}[]} items
 * @returns {HTMLElement}
 */
export function tiles(items) {
  return h("dl", { class: "card tiles" }, items.map(({ label, value, note, tone, link }) =>
    h("div", { class: tone }, h("dt", {}, link ? h("a", { href: link }, label) : label), h("dd", { class: "value" }, value), h("dd", { class: "note" }, note))));
}

/**
 * Writes a destination's name, as a link unless it is a pattern or a composite.
 * @param {string} destination
 * @param {boolean} [opensRow]
 * @returns {HTMLElement}
 */
export function destinationLink(destination, opensRow = false) {
  if (/,|(\/\/|\.)[*>](\.|$)/.test(destination) && !destination.startsWith("subscription:")) return h("bdi", {}, destination);
  const { kind, name } = split(destination);
  return h("a", { class: opensRow && "opens", href: href("destination", { name: destination }), title: destination },
    h("bdi", {}, name), kind !== "queue" && h("span", { class: "tag" }, kind));
}

const statuses = { "backing-up": "Backing up", held: "Held", dead: "Dead letters", waiting: "Waiting", draining: "Draining", flowing: "Flowing", idle: "Idle" };

/**
 * @param {import("./api.js").Destination} d
 * @returns {HTMLElement}
 */
export function status(d) {
  const since = d.since > 0 && (d.status === "backing-up" || d.status === "waiting");
  return h("span", { class: `status ${d.status}` }, statuses[d.status], since && h("span", { class: "since" }, ` since ${time(d.since)}`));
}

/**
 * Returns buttons of which one is chosen, for a parameter of the address.
 * @param {string} label
 * @param {string} chosen
 * @param {{value: string, text: Child}[]} options
 * @param {(value: string) => void} choose
 * @returns {HTMLElement}
 */
export function choice(label, chosen, options, choose) {
  return h("div", { class: "choice", role: "group", "aria-label": label }, options.map(({ value, text }) =>
    h("button", { type: "button", "data-key": value, "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text)));
}

/**
 * Returns a box that filters the view as one types.
 * @param {string} label
 * @param {string | undefined} value
 * @returns {HTMLElement}
 */
export function searchBox(label, value = "") {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => change({ search: target.value, offset: "" });
  return h("input", { type: "search", value, placeholder: label, "aria-label": label, spellcheck: "false", autocomplete: "off", oninput });
}
