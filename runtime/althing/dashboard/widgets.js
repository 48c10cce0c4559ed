// The pieces that several sections draw.

import {el} from "./dom.js";
import {bytesOf, exact, hexDump, size} from "./format.js";

// A job's config is no larger.
const VALUE_BYTES = 65536;

const TONES = new Map([
  ["leader", "accent"],
  ["up", "good"],
  ["running", "good"],
  ["stopped", "plain"],
  ["down", "bad"],
  ["unreachable", "bad"],
  ["restarting", "bad"],
]);

/** @param {string} status */
export function badge(status) {
  return el("span", {class: `badge ${TONES.get(status) || "warn"}`}, status);
}

/** @param {string} text */
export function code(text) {
  return el("code", {}, text);
}

/** @param {Child[]} children */
export function muted(...children) {
  return el("p", {class: "muted"}, ...children);
}

/** @param {string} text */
export function empty(text) {
  return el("p", {class: "empty"}, text);
}

/** @param {Child[]} children */
export function cell(...children) {
  return el("td", {}, ...children);
}

/** @param {number | null | undefined} value */
export function numberCell(value) {
  return el("td", {class: "number"}, exact(value));
}

/**
 * @param {string[]} headings One that begins with "#" is over numbers.
 * @param {Element[]} rows
 */
export function table(headings, rows) {
  const heads = headings.map((x) => el(
    "th", {scope: "col", class: x.startsWith("#") ? "number" : null},
    x.replace("#", "")));
  // A narrow page shows each cell beside its heading.
  for (const row of rows)
    Array.from(row.children).forEach((x, at) => x.setAttribute(
      "data-heading", headings[at].replace("#", "")));
  return el("table", {}, el("thead", {}, el("tr", {}, ...heads)),
            el("tbody", {}, ...rows));
}

/**
 * The first items, and how many were left out.
 * @template T
 * @param {string} kind
 * @param {T[]} items
 * @param {number} limit
 * @param {(item: T) => Child[]} draw
 */
export function shortList(kind, items, limit, draw) {
  const rest = items.length - limit;
  return el("ul", {class: kind},
            ...items.slice(0, limit).map((x) => el("li", {}, ...draw(x))),
            rest > 0 && el("li", {class: "muted"}, `and ${exact(rest)} more`));
}

/**
 * How many each member has.
 * @param {(string | null)[]} places
 */
export function countsByMember(places) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const place of places.map((x) => x || "not placed"))
    counts.set(place, (counts.get(place) || 0) + 1);
  return el("div", {class: "padded"}, shortList(
    "chips", Array.from(counts).sort(), 30,
    ([place, count]) => [el("strong", {}, place), ` × ${exact(count)}`]));
}

/**
 * One of several, of which the chosen one is shown in full.
 * @param {string} name
 * @param {boolean} isChosen
 */
export function choiceButton(name, isChosen) {
  return el("button", {"class": "link name", "value": name,
                       "aria-current": String(isChosen)}, code(name));
}

/** @param {Labels} labels */
export function labelChips(labels) {
  return shortList("chips", Object.entries(labels), 32,
                   ([key, value]) => [code(`${key}=${value}`)]);
}

/**
 * @param {Valued} holder
 * @param {boolean} prefersHex What is not UTF-8 is in hex anyway.
 * @param {string} source Where all of a large value is.
 */
export function valueBlock(holder, prefersHex, source = "") {
  const bytes = bytesOf(holder);
  if (bytes.length === 0)
    return [muted("The value is empty.")];
  const isHex = prefersHex || holder.value === undefined;
  const first = bytes.subarray(0, VALUE_BYTES);
  // As a stream, a character that was cut in two is left out.
  const text = isHex
    ? hexDump(first)
    : new TextDecoder("utf-8", {ignoreBOM: true}).decode(first, {stream: true});
  return [
    el("pre", {class: isHex ? "hex" : null, tabindex: "0"}, text),
    first.length < bytes.length
      && muted(`The first ${size(first.length)} of ${size(bytes.length)}. `,
               source && el("a", {href: source, download: ""},
                            "Download all of it")),
  ];
}
