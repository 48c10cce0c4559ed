// Steps through a listing, and holds only the way back.

import {byId, el, show} from "./dom.js";

/**
 * What sorts just before the name, since `after` leaves out its own value.
 * @param {string} name
 */
export function justBefore(name) {
  const characters = Array.from(name);
  const last = characters.pop();
  if (last === undefined)
    return "";
  const before = String.fromCodePoint(Number(last.codePointAt(0)) - 1);
  // The node takes no control character, and a surrogate cannot be encoded.
  return characters.join("")
    + (/[\p{Cc}\p{Cs}]/u.test(before) ? "" : `${before}\u{10ffff}`);
}

export class Pager {
  /**
   * @param {string} id
   * @param {string} noun What is listed, in the plural.
   * @param {() => void} onTurn
   * @param {boolean} canSkip The listing is by name.
   */
  constructor(id, noun, onTurn, canSkip = true) {
    /** Where each page so far began. */
    this.trail = [""];
    /** @type {string | null} */
    this.following = null;
    this.onTurn = onTurn;
    this.back = el("button", {}, "Previous");
    this.forward = el("button", {}, "Next");
    this.place = el("span", {class: "muted"});
    this.input = /** @type {HTMLInputElement} */ (el("input", {
      "aria-label": `Skip to a name among the ${noun}`,
      "placeholder": "Skip to a name",
      "spellcheck": "false",
    }));
    const form = el("form", {}, this.input);
    this.root = el("nav", {"class": "pager", "aria-label": `Pages of ${noun}`},
                   this.back, this.forward, this.place, canSkip && form);
    byId(id).append(this.root);
    this.back.addEventListener("click", () => {
      if (this.trail.length > 1)
        this.turnTo(this.trail.slice(0, -1));
    });
    this.forward.addEventListener("click", () => {
      if (this.following !== null)
        this.turnTo([...this.trail, this.following]);
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.onSkip(this.input.value.trim());
    });
    this.onSkip = (/** @type {string} */ name) => {
      this.skipTo(name);
      this.onTurn();
    };
    this.reset();
  }

  get after() {
    return this.trail[this.trail.length - 1];
  }

  reset() {
    this.trail = [""];
    this.input.value = "";
    this.arrive("", null);
  }

  /**
   * Makes the page that begins with it the present one.
   * @param {string} name
   */
  skipTo(name) {
    const after = justBefore(name);
    this.trail = after ? ["", after] : [""];
    this.following = null;
  }

  /** @param {string[]} trail */
  turnTo(trail) {
    this.trail = trail;
    this.following = null;
    this.onTurn();
  }

  /**
   * Returns false for a page that the user has left while it was fetched.
   * @param {string} after
   * @param {string | null} following Where the next page begins, if any.
   */
  arrive(after, following) {
    if (after !== this.after)
      return false;
    this.following = following;
    const isFirst = this.trail.length === 1;
    this.root.toggleAttribute("hidden", isFirst && following === null);
    // A button that is really disabled would lose the focus.
    this.back.setAttribute("aria-disabled", String(isFirst));
    this.forward.setAttribute("aria-disabled", String(following === null));
    show(this.place, `Page ${this.trail.length}`);
    return true;
  }

  /**
   * Fetches the present page. Returns null if the user has left it meanwhile.
   * @template T
   * @param {(after: string) => Promise<{items: T[], more: boolean}>} fetchPage
   * @param {(item: T) => string} nameOf
   */
  async load(fetchPage, nameOf) {
    const {after} = this;
    const {items, more} = await fetchPage(after);
    const following = more ? nameOf(items[items.length - 1]) : null;
    return this.arrive(after, following) ? items : null;
  }

  /**
   * The present page of a list that the node sends whole.
   * @template T
   * @param {T[]} items
   * @param {number} count
   */
  cut(items, count) {
    while (this.trail.length > 1 && Number(this.after) >= items.length)
      this.trail.pop();
    const end = Number(this.after) + count;
    this.arrive(this.after, end < items.length ? String(end) : null);
    return items.slice(end - count, end);
  }
}
