// Charts of depth and rate over time.

import { h, patch, svg } from "./dom.js";
import { compact, count, rate, time } from "./format.js";
import { change } from "./route.js";
import { choice } from "./widgets.js";

/** @typedef {{label: string, class: string, values: number[]}} Line */

/** @type {Map<string, number>} where each chart is being read, from 0 to 1; it outlasts a refresh */
const cursors = new Map();

/**
 * @param {string | undefined} minutes
 * @returns {HTMLElement}
 */
export function spanChoice(minutes = "15") {
  const spans = Object.entries({ 5: "5m", 15: "15m", 60: "1h", 360: "6h", 1440: "24h" }).map(([value, text]) => ({ value, text }));
  return choice("Time shown", minutes, spans, (value) => change({ minutes: value }));
}

/**
 * @param {import("./api.js").Chart} history
 * @param {boolean} [holdsMessages] a topic has no depth, and nothing is settled on it
 * @returns {HTMLElement}
 */
export function charts(history, holdsMessages = true) {
  const arrivals = { label: "In", class: "in", values: history.in };
  if (!holdsMessages) return chart("Messages a second", history, rate, [arrivals]);
  return h("div", { class: "pair charts" },
    chart("Depth", history, count, [{ label: "Messages", class: "depth", values: history.depth }]),
    chart("Messages a second", history, rate, [arrivals, { label: "Out", class: "out", values: history.out }]));
}

/**
 * @param {string} title
 * @param {{from: number, to: number}} span
 * @param {(n: number) => string} format
 * @param {Line[]} lines
 * @returns {HTMLElement}
 */
function chart(title, { from, to }, format, lines) {
  const last = lines[0].values.length - 1;
  const top = roundUp(Math.max(...lines.flatMap((line) => line.values)));

  const content = () => {
    const cursor = cursors.get(title);
    const at = Math.round((cursor ?? 1) * last);
    const share = last ? at / last : 1;
    return [
      h("figcaption", {}, h("h2", {}, title),
        cursor !== undefined && h("span", { class: "faint" }, time(from + share * (to - from))),
        lines.map((line) => h("span", { class: `legend ${line.class}`, "data-key": line.class }, `${line.label} `, h("b", {}, format(line.values[at]))))),
      h("div", { class: "y-axis", "aria-hidden": "true" }, [top, top / 2, 0].map((n) => h("span", {}, compact(n)))),
      svg("svg", { class: "plot", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
        svg("path", { class: "grid", d: "M0 0H100M0 50H100M0 100H100" }),
        lines.map((line) => trace(line.values, top, line.class)),
        cursor !== undefined && svg("path", { class: "cursor", d: `M${100 * share} 0V100` })),
      h("div", { class: "x-axis", "aria-hidden": "true" }, [from, (from + to) / 2, to].map((t) => h("span", {}, time(t)))),
    ];
  };
  /** @type {(figure: Element, cursor: number | undefined) => void} */
  const read = (figure, cursor) => {
    if (cursor === undefined) cursors.delete(title);
    else cursors.set(title, Math.min(Math.max(cursor, 0), 1));
    patch(figure, ...content());
  };
  return h("figure", {
    class: "card chart", tabindex: 0, "aria-label": `${title}; the arrow keys read earlier values`,
    onpointermove: ({ currentTarget, clientX }) => {
      const { left, width } = currentTarget.querySelector(".plot").getBoundingClientRect();
      read(currentTarget, (clientX - left) / width);
    },
    onkeydown: ({ currentTarget, key }) => {
      const step = key === "ArrowLeft" ? -1 : Number(key === "ArrowRight");
      if (step && last) read(currentTarget, (cursors.get(title) ?? 1) + step / last);
    },
    onpointerleave: ({ currentTarget }) => read(currentTarget, undefined),
    onblur: ({ currentTarget }) => read(currentTarget, undefined),
  }, ...content());
}

/**
 * Returns a top for an axis, whose half is a round number too.
 * @param {number} most
 * @returns {number}
 */
function roundUp(most) {
  if (most <= 2) return 2;
  const unit = 10 ** Math.floor(Math.log10(most));
  const tops = unit === 1 ? [4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  return unit * (tops.find((n) => n * unit >= most) ?? 10);
}

/**
 * @param {number[]} values
 * @param {number} top
 * @param {string} className
 * @returns {SVGElement}
 */
function trace(values, top, className) {
  const all = values.length > 1 ? values : [values[0], values[0]];
  const line = all.map((n, i) => `${i ? "L" : "M"}${((100 * i) / (all.length - 1)).toFixed(2)} ${(100 - (100 * n) / top).toFixed(2)}`).join("");
  return svg("g", { class: className }, svg("path", { class: "area", d: `${line}V100H0Z` }), svg("path", { class: "line", d: line }));
}

/**
 * @param {number[]} values
 * @param {string} className
 * @returns {SVGElement}
 */
export function sparkline(values, className) {
  const most = Math.max(...values);
  return svg("svg", { class: "sparkline", viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    trace(values, Math.max(most, 4), most ? className : "idle"));
}
