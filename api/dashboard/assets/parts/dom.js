// Builds and updates elements. Nothing here parses markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes A function is an event handler, such as onclick.
 * @param {Content[]} content
 */
export function html(tag, attributes = {}, ...content) {
  return fill(document.createElement(tag), attributes, content);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes = {}, ...content) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content} content
 */
function fill(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(content));
  return element;
}

/** @param {Content} content @returns {Node[]} */
export function nodes(content) {
  if (Array.isArray(content)) return content.flatMap(nodes);
  if (content === undefined || content === null || content === false || content === "") return [];
  return [content instanceof Node ? content : new Text(String(content))];
}

/**
 * Makes an element hold the content by changing only what differs, so that the focus, a selection and a scroll
 * position survive. An element with a data-key is never reused for another key: a focused button keeps its meaning.
 * @param {Element} parent
 * @param {Content} content
 */
export function patch(parent, content) {
  const focused = document.activeElement;
  patchChildren(parent, nodes(content));
  if (focused !== document.activeElement && (focused instanceof HTMLElement || focused instanceof SVGElement)) {
    focused.focus({ preventScroll: true }); // Moving an element takes its focus.
  }
}

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? node.getAttribute("class")) : ""}`;

/** @param {Element} parent @param {Node[]} wanted */
function patchChildren(parent, wanted) {
  const spare = Map.groupBy(parent.childNodes, identity);
  const children = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    if (old instanceof Element && node instanceof Element) patchElement(old, node);
    else if (old && old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return old ?? node;
  });
  for (const unused of spare.values()) unused.forEach((node) => node.remove());
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** @param {Element} old @param {Element} wanted */
function patchElement(old, wanted) {
  for (const name of old.getAttributeNames()) {
    if (!wanted.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  Reflect.set(old, "onclick", Reflect.get(wanted, "onclick"));
  patchChildren(old, [...wanted.childNodes]);
}
