// Draws the view that the address names, and keeps it fresh.

import { get, Refusal } from "./api.js";
import { drawBar } from "./bar.js";
import { closeDialogs } from "./dialog.js";
import { h, patch, region } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { current } from "./route.js";
import { cluster } from "./views/cluster.js";
import { views } from "./views/index.js";
import { empty } from "./widgets.js";

const refreshMilliseconds = 2000;

let drawing = new AbortController();
let timer = 0;
let paused = false;
let user = "";
/** @type {string | undefined} */
let shownPlace;
/** @type {Map<string, unknown>} what the last drawing asked for with `once` */
let kept = new Map();

/** @param {boolean} asked whether the user caused this, rather than the clock */
async function draw(asked) {
  drawing.abort();
  clearTimeout(timer);
  const { signal } = (drawing = new AbortController());
  const { view: id, params } = current();
  const view = views.find((each) => each.id === id) ?? views[0];
  const place = `${view.id} ${params.name ?? ""}`;
  if (place !== shownPlace) kept.clear();
  const keeping = new Map();
  /** @type {import("./views/index.js").Context["once"]} */
  const once = async (key, load) => {
    keeping.set(key, kept.has(key) ? kept.get(key) : await load());
    return keeping.get(key);
  };

  drawBar({ view, user, paused, togglePause });
  region("view").setAttribute("aria-busy", String(asked));
  let trouble = "";
  try {
    const content = await view.draw({ params, signal, once }).catch((error) => {
      if (error instanceof Refusal) return [h("h1", {}, view.title), empty(error.code, error.message)];
      throw error;
    });
    if (signal.aborted) return;
    kept = keeping;
    show(place, content);
  } catch (error) {
    if (signal.aborted) return;
    trouble = `The broker does not answer (${error instanceof Error ? error.message : error}). What you see may be out of date. Trying again…`;
  }
  patch(region("trouble"), trouble);
  region("view").setAttribute("aria-busy", "false");
  if (trouble || (view.live && !paused && !document.hidden)) timer = setTimeout(() => draw(false), refreshMilliseconds);
}

/**
 * @param {string} place
 * @param {import("./dom.js").Child[]} content
 */
function show(place, content) {
  const main = region("view");
  patch(main, h("div", { class: "page", "data-key": place }, ...content));
  document.title = `${main.querySelector("h1")?.textContent} · WOMP`;
  if (shownPlace !== undefined && place !== shownPlace) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  shownPlace = place;
}

function togglePause() {
  paused = !paused;
  draw(true);
}

addEventListener("hashchange", () => {
  closeDialogs(); // they are about the view that is left, as by the Back button
  draw(true);
});
addEventListener("reload", () => {
  kept.clear();
  draw(true);
});
document.addEventListener("visibilitychange", () => document.hidden || paused || draw(false));
const about = await get("about").catch(() => undefined);
user = about?.user ?? "";
if (about?.clustered) views.push(cluster);
listenForKeys(togglePause);
draw(true);
