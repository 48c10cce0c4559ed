// The locks, with their holders and waiters.

import {byId, el, onChoice, show} from "./dom.js";
import {bytesOf, clipped, exact, hex} from "./format.js";
import {Pager} from "./pager.js";
import {sectionTask} from "./section.js";
import {cell, code, empty, muted, shortList, table} from "./widgets.js";

const PAGE = 10;
const CLAIMS = 5;
const VALUE_LENGTH = 80;

/** @param {Claim} claim */
function describe(claim) {
  const value = claim.value === undefined
    ? `hex ${hex(bytesOf(claim).subarray(0, VALUE_LENGTH))}`
    : claim.value;
  const facts = [
    claim.token && `token ${claim.token}`,
    claim.mode === "shared" && "shared",
    claim.count > 1 && `${claim.count} times`,
    `session ${claim.session}`,
  ];
  return [
    code(claim.holder || "(unnamed)"),
    muted(facts.filter(Boolean).join(" · ")),
    value && muted(code(clipped(value, VALUE_LENGTH))),
  ];
}

/**
 * @param {HeldLock} lock
 * @param {boolean} isOpen With all its claims.
 */
function row({lock, holders, waiters}, isOpen) {
  const list = (/** @type {Claim[]} */ claims) => cell(
    claims.length === 0
      ? muted("none")
      : shortList("claims", claims, isOpen ? Infinity : CLAIMS, describe),
    claims.length > CLAIMS && el(
      "button", {"class": "link", "value": lock,
                 "aria-expanded": String(isOpen)},
      isOpen ? "Show fewer" : `Show all ${exact(claims.length)}`));
  return el("tr", {}, cell(el("code", {class: "name"}, lock)), list(holders),
            list(waiters));
}

/** @param {import("./poller.js").Hurry} hurry */
export function lockTask(hurry) {
  /** @type {HeldLock[]} */
  let locks = [];
  let opened = "";
  const pager = new Pager("lock-pager", "locks", () => hurry(task));

  function draw() {
    show(byId("lock-list"), locks.length === 0
      ? empty(pager.after ? "No further locks." : "No lock is held.")
      : table(["Lock", "Holders", "Waiters, in order"],
              locks.map((x) => row(x, x.lock === opened))));
  }

  const task = sectionTask("locks", 2000, async (api) => {
    locks = await pager.load(async (after) => {
      const page = await api.read("v1/locks", {after, limit: PAGE});
      return {items: /** @type {HeldLock[]} */ (page.locks), more: page.more};
    }, (x) => x.lock) || locks;
    draw();
  });
  onChoice(byId("lock-list"), (lock) => {
    opened = lock === opened ? "" : lock;
    draw();
  });
  return task;
}
