// Building elements. Text enters the page only as text nodes and attributes, never as markup.

export const $ = (id) => document.getElementById(id);

export const data = JSON.parse($("data").textContent);

// An attribute that is a function listens to its event, as in {onclick: f}. Attributes and children
// that are false, null or undefined are left out, and lists of children are flattened.
export function element(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svgElement(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function setChildren(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return parent;
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (name === "style") node.style.cssText = value;
    else if (isPresent(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(node, children);
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;

export const webp = (thumbnail) => `data:image/webp;base64,${thumbnail}`;

const numberFormat = new Intl.NumberFormat("en");
export const number = (value) => numberFormat.format(value);

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

// Whether a key press belongs to a field in which the user is writing.
export const isTyping = (event) =>
  event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
