// Builds and updates the page. Strings only ever become text nodes and
// attribute values, so nothing that a message holds can become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Props */

const handlers = ["onclick", "oninput", "onchange", "onsubmit", "onkeydown", "onpointermove", "onpointerleave", "onblur", "onclose"];

/**
 * Makes an element. A `data-key` prop gives it an identity across updates.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props} [props]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, props = {}, ...children) {
  return fill(document.createElement(tag), props, children);
}

/**
 * @param {string} tag
 * @param {Props} props
 * @param {...Child} children
 * @returns {SVGElement}
 */
export function svg(tag, props, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Props} props
 * @param {Child[]} children
 * @returns {E}
 */
function fill(element, props, children) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const node of nodes(children)) element.append(node);
  return element;
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodes(children) {
  return children.flat(2)
    .filter((child) => child !== false && child !== null && child !== undefined && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(String(child))));
}

/**
 * Makes an element's children like the given ones, changing as little as it
 * can, so that focus, selection and half-typed text outlast a refresh.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, nodes(children));
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function patchChildren(parent, wanted) {
  /** @type {Map<string, Node[]>} */
  const spare = new Map();
  for (const node of parent.childNodes) {
    const alike = spare.get(identity(node));
    if (alike) alike.push(node);
    else spare.set(identity(node), [node]);
  }
  const kept = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    if (old) patchNode(old, node);
    return old ?? node;
  });
  for (const node of [...spare.values()].flat()) parent.removeChild(node);
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Node} node
 * @returns {string}
 */
function identity(node) {
  return node instanceof Element ? `${node.nodeName} ${node.getAttribute("data-key") ?? ""}` : "";
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function patchNode(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  if (isTextField(old) && isTextField(wanted) && old.defaultValue !== wanted.defaultValue && old !== document.activeElement) {
    old.value = wanted.defaultValue;
  }
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of handlers) Reflect.set(old, name, Reflect.get(wanted, name));
  const chosen = wanted instanceof HTMLSelectElement ? wanted.value : "";
  patchChildren(old, [...wanted.childNodes]);
  if (old instanceof HTMLSelectElement && old.value !== chosen) old.value = chosen;
}

/**
 * @param {Element} element
 * @returns {element is HTMLInputElement | HTMLTextAreaElement}
 */
function isTextField(element) {
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
}

/**
 * Returns one of the page's fixed regions.
 * @param {"bar" | "trouble" | "view" | "notice"} id
 * @returns {HTMLElement}
 */
export function region(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Returns a submit handler that passes on a form's text fields.
 * @param {(values: Record<string, string>, form: HTMLFormElement) => unknown} use
 * @returns {(event: Event) => void}
 */
export function withValues(use) {
  return (event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    use(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)])), form);
  };
}
