// Tables, and paging through them.

import { h } from "./dom.js";
import { count } from "./format.js";
import { change } from "./route.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: Row) => import("./dom.js").Child} cell
 * @property {string} [class] `number` aligns right, `grow` takes the spare width, `wide-only` and `widest-only` leave on narrower screens
 * @property {string} [sort] the name by which the broker sorts by this column
 */

/**
 * A click anywhere in a row follows its element of class `opens`.
 * @template Row
 * @param {object} table
 * @param {string} table.label
 * @param {Column<Row>[]} table.columns
 * @param {Row[]} table.rows
 * @param {(row: Row) => string} table.key
 * @param {string} [table.sorted] a column's `sort`, after a minus if reversed
 * @returns {HTMLElement}
 */
export function table({ label, columns, rows, key, sorted = "" }) {
  return h("table", { "aria-label": label },
    h("thead", {}, h("tr", {}, columns.map((column) => heading(column, sorted)))),
    h("tbody", {}, rows.map((row) =>
      h("tr", { "data-key": key(row), onclick: openRow }, columns.map((column) => h("td", { class: column.class }, column.cell(row)))))));
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string} sorted
 * @returns {HTMLElement}
 */
function heading({ label, sort, class: className }, sorted) {
  if (!sort) return h("th", { scope: "col", class: className }, label);
  const ascending = (sorted === sort) === (sort === "name");
  const active = sorted === sort || sorted === `-${sort}`;
  return h("th", { scope: "col", class: className, "aria-sort": active && (ascending ? "ascending" : "descending") },
    h("button", { onclick: () => change({ sort: sorted === sort ? `-${sort}` : sort, offset: "" }) }, label));
}

/** @param {{target: Element, currentTarget: Element}} event */
function openRow({ target, currentTarget }) {
  if (target.closest("a, button") || getSelection()?.toString()) return;
  const opener = /** @type {HTMLElement | null} */ (currentTarget.querySelector(".opens"));
  opener?.focus();
  opener?.click();
}

/**
 * A button that cannot be used keeps the focus, which `disabled` would drop.
 * @param {string} text
 * @param {boolean} usable
 * @param {() => void} go
 * @returns {HTMLElement}
 */
export function pageButton(text, usable, go) {
  return h("button", { "aria-disabled": String(!usable), onclick: () => usable && go() }, text);
}

/**
 * @param {import("./api.js").Page<unknown>} page
 * @returns {HTMLElement | false}
 */
export function pager({ rows, offset, limit, matched }) {
  return matched > limit && h("footer", { class: "pager" },
    h("span", {}, `${count(offset + 1)}–${count(offset + rows.length)} of ${count(matched)}`),
    pageButton("Previous", offset > 0, () => change({ offset: String(Math.max(offset - limit, 0)) })),
    pageButton("Next", offset + limit < matched, () => change({ offset: String(offset + limit) })));
}
