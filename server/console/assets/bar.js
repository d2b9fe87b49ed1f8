// The bar at the top: navigation, and what applies to every view.

import { h, patch, region } from "./dom.js";
import { showKeys } from "./keys.js";
import { href } from "./route.js";
import { views } from "./views/index.js";
import { openSend } from "./views/send.js";
import { icon } from "./widgets.js";

const root = document.documentElement;

try {
  root.dataset.theme = localStorage.getItem("womp-theme") ?? "";
} catch {
  // A browser that forbids storage follows the system's theme.
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = next === system ? "" : next;
  try {
    localStorage.setItem("womp-theme", root.dataset.theme);
  } catch {
    // The choice then lasts as long as the page.
  }
}

/** @param {{view: import("./views/index.js").View, user: string, paused: boolean, togglePause: () => void}} state */
export function drawBar({ view, user, paused, togglePause }) {
  patch(region("bar"),
    h("a", { class: "brand", href: href("") }, h("img", { src: "console/icon.svg", alt: "", width: 22, height: 22 }), "WOMP"),
    h("nav", { "aria-label": "Views" }, views.filter((each) => !each.under).map((each) =>
      h("a", { href: href(each.id), "aria-current": each.id === (view.under?.id ?? view.id) && "page" }, each.title))),
    h("div", { class: "tools" },
      user && h("bdi", { class: "user", title: "Logged in as" }, user),
      h("button", { class: `plain live ${paused ? "paused" : ""}`, title: paused ? "Resume updates" : "Pause updates", onclick: togglePause },
        paused ? "Paused" : "Live"),
      h("button", { class: "plain square wide-only", "aria-label": "Keyboard shortcuts", title: "Keyboard shortcuts", onclick: showKeys }, icon("keys")),
      h("button", { class: "plain square", "aria-label": "Switch between light and dark", title: "Light or dark", onclick: switchTheme }, icon("theme")),
      h("button", { class: "primary", onclick: () => openSend("") }, "Send message")));
}
