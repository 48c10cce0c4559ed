// Builds and updates the page. A string only ever becomes a text node.

const INVISIBLE = /([\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;
// A block shows tabs and line ends as they are.
const INVISIBLE_IN_BLOCK = new RegExp(
  `(?![\\t\\n]|\\r\\n)${INVISIBLE.source}`, "u");
const SVG_TAGS = new Set(["svg", "path"]);

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} character */
function escaped(character) {
  const code = Number(character.codePointAt(0)).toString(16).toUpperCase();
  return el("span", {"class": "escape", "data-code": code},
            `U+${code.padStart(4, "0")}`);
}

/**
 * Spells out what would be unseen, or would reorder the text around it.
 * @param {Element} parent
 * @param {string} text
 */
function appendText(parent, text) {
  text.split(parent.localName === "pre" ? INVISIBLE_IN_BLOCK : INVISIBLE)
    .forEach((part, at) => {
      if (part)
        parent.append(at % 2 === 0 ? part : escaped(part));
    });
}

/**
 * Copies the stored text, and not how it is spelled out.
 * @param {ClipboardEvent} event
 */
export function copyAsStored(event) {
  const selection = getSelection();
  if (!selection || selection.isCollapsed || !event.clipboardData)
    return;
  const range = selection.getRangeAt(0);
  const common = range.commonAncestorContainer;
  const holder = common instanceof Element ? common : common.parentElement;
  if (!holder || !holder.closest("pre, code"))
    return;
  const copy = range.cloneContents();
  copy.querySelectorAll(".escape").forEach((x) => x.replaceWith(
    String.fromCodePoint(parseInt(String(x.getAttribute("data-code")), 16))));
  event.clipboardData.setData("text/plain", String(copy.textContent));
  event.preventDefault();
}

/**
 * @param {string} tag
 * @param {Record<string, string | null>} attributes Null leaves one out.
 * @param {Child[]} children
 * @returns {Element}
 */
export function el(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes))
    if (value !== null)
      made.setAttribute(name, value);
  for (const child of children) {
    if (typeof child === "string")
      appendText(made, child);
    else if (child)
      made.append(child);
  }
  return made;
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchAttributes(old, fresh) {
  // Whether a <details> is open is the user's choice.
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name) && name !== "open")
      old.removeAttribute(name);
  for (const {name, value} of Array.from(fresh.attributes))
    if (old.getAttribute(name) !== value)
      old.setAttribute(name, value);
}

/**
 * @param {Element} parent
 * @param {Element} model
 */
function patchChildren(parent, model) {
  const wanted = Array.from(model.childNodes);
  const present = Array.from(parent.childNodes);
  wanted.forEach((fresh, at) => {
    const old = present[at];
    if (!old) {
      parent.append(fresh);
    } else if (old.nodeName !== fresh.nodeName) {
      old.replaceWith(fresh);
    } else if (old instanceof Element && fresh instanceof Element) {
      patchAttributes(old, fresh);
      patchChildren(old, fresh);
    } else if (old.nodeValue !== fresh.nodeValue) {
      old.nodeValue = fresh.nodeValue;
    }
  });
  present.slice(wanted.length).forEach((old) => old.remove());
}

/**
 * Changes only what differs, so that focus, selection and scrolling survive.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  patchChildren(parent, el("div", {}, ...children));
}

/**
 * Listens at the parent, as `show` may keep an old element for a new one.
 * @param {Element} parent
 * @param {(value: string) => void} handler Gets the button's `value`.
 */
export function onChoice(parent, handler) {
  parent.addEventListener("click", ({target}) => {
    const button = /** @type {Element} */ (target).closest("button");
    if (button)
      handler(button.value);
  });
}

/**
 * @param {string} id Of a form with one field.
 * @param {(text: string) => void} handler
 */
export function onSubmit(id, handler) {
  const input = /** @type {HTMLInputElement} */ (
    byId(id).querySelector("input"));
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handler(input.value);
  });
}
