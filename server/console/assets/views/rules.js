// Trying a rule on a real message, with input and output side by side.

import { get, orRefusal, Refusal } from "../api.js";
import { bodyPane } from "../body.js";
import { h, withValues } from "../dom.js";
import { assignments } from "../format.js";
import { change, reload } from "../route.js";
import { empty, field } from "../widgets.js";
import { preview } from "./messages.js";

/** @typedef {import("../api.js").Message} Message */

/** @type {import("./index.js").View} */
export const rules = {
  id: "rules",
  title: "Rules",
  live: false,
  async draw({ params, signal }) {
    const [about, deepest] = await Promise.all([get("about", {}, signal), get("destinations", { kind: "queue", sort: "ready", limit: 100 }, signal)]);
    const title = h("header", { class: "title" }, h("h1", {}, "Rules"), h("span", { class: "faint" }, "Trying one changes nothing: the message stays where it is."));
    if (!about.rules.length) {
      return [title, h("section", { class: "card" }, empty("No rules yet", "A rule is an XSLT stylesheet. Put ", h("code", {}, "NAME.xsl"), " in the rules directory, and it appears here."))];
    }
    const { rule = about.rules[0], destination = deepest.rows[0]?.name ?? "", with: parameters = "" } = params;
    const page = destination ? await orRefusal(get("messages", { destination, limit: 50 }, signal)) : { messages: [] };
    const listed = page instanceof Refusal ? [] : page.messages;
    const id = params.message ?? listed[0]?.["message-id"];

    const run = withValues((values) => {
      change({ ...values, message: values.destination === destination ? values.message : "" });
      reload();
    });
    return [
      title,
      h("form", { class: "card trial", onsubmit: run, onchange: run },
        field("Rule", select("rule", rule, about.rules.map((name) => [name, name]))),
        field("Queue", h("input", { name: "destination", value: destination, list: "queues", spellcheck: "false", autocomplete: "off" })),
        h("datalist", { id: "queues" }, deepest.rows.map((d) => h("option", { value: d.name }))),
        field("Message", select("message", id, listed.map((m) => [m["message-id"], preview(m).slice(0, 80)]))),
        field("Parameters, one a line", h("textarea", { name: "with", class: "code", rows: 1, placeholder: "min=5", spellcheck: "false" }, parameters)),
        h("button", { class: "primary" }, "Run")),
      page instanceof Refusal ? failure("Input", page)
        : id ? await trial({ destination, "message-id": id }, rule, parameters, signal)
          : h("section", { class: "card" }, empty("No message to try it on", "Choose a queue that holds one, or send one.")),
    ];
  },
};

/**
 * @param {string} name
 * @param {string | undefined} chosen is offered even if it is not among the options
 * @param {string[][]} options values and their texts
 * @returns {HTMLElement}
 */
function select(name, chosen, options) {
  const all = chosen && !options.some(([value]) => value === chosen) ? [[chosen, chosen], ...options] : options;
  return h("select", { name }, all.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/**
 * @param {import("../api.js").Fields} message
 * @param {string} rule
 * @param {string} parameters
 * @param {AbortSignal} signal
 * @returns {Promise<HTMLElement>}
 */
async function trial(message, rule, parameters, signal) {
  const transform = async () => get("message", { ...message, rule, ...assignments(parameters, "param.") }, signal);
  const [input, output] = await Promise.all([
    orRefusal(get("message", message, signal)),
    orRefusal(transform()).catch((error) => (error instanceof SyntaxError ? error : Promise.reject(error))),
  ]);
  /** @type {(title: string, result: Message | Error) => HTMLElement} */
  const pane = (title, result) => (result instanceof Error ? failure(title, result) : bodyPane(title, result));
  return h("div", { class: "pair" }, pane("Input", input), pane("Output", output));
}

/** @type {(title: string, error: Error) => HTMLElement} */
const failure = (title, error) =>
  h("section", { class: "card" }, h("header", {}, h("h2", {}, title)), h("p", { class: "problem code", role: "alert" }, error.message));
