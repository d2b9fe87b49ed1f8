// What the page shows is all in its address, so any view can be bookmarked or sent to a colleague.

/** @typedef {Record<string, string | undefined>} Params */

/** @returns {{view: string, params: Params}} */
export function current() {
  const [, view, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/**
 * @param {string} view
 * @param {Params} [params]
 * @returns {string}
 */
export function href(view, params = {}) {
  const query = new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []))).toString();
  return `#/${view}${query && "?"}${query}`;
}

/**
 * Returns the address of this view with some parameters changed.
 * @param {Params} changes
 * @returns {string}
 */
export function here(changes) {
  const { view, params } = current();
  return href(view, { ...params, ...changes });
}

/**
 * Changes parameters without adding to the browser's history.
 * @param {Params} changes
 */
export function change(changes) {
  history.replaceState(null, "", here(changes));
  dispatchEvent(new Event("hashchange"));
}

/** Reads everything on the page again, as is due after a change to the broker. */
export function reload() {
  dispatchEvent(new Event("reload"));
}
