// The locks, with their holders and waiters.

import {byId, el, show} from "./dom.js";
import {bytesOf, clipped, hex} from "./format.js";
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

/** @param {HeldLock} lock */
function row({lock, holders, waiters}) {
  return el("tr", {},
            cell(el("code", {class: "name"}, lock)),
            ...[holders, waiters].map((claims) => cell(
              claims.length === 0
                ? muted("none")
                : shortList("claims", claims, CLAIMS, describe))));
}

/** @param {import("./poller.js").Hurry} hurry */
export function lockTask(hurry) {
  const pager = new Pager("lock-pager", "locks", () => hurry(task));
  const task = sectionTask("locks", 2000, async (api) => {
    const locks = await pager.load(async (after) => {
      const page = await api.read("v1/locks", {after, limit: PAGE});
      return {items: /** @type {HeldLock[]} */ (page.locks), more: page.more};
    }, (x) => x.lock);
    if (locks)
      show(byId("lock-list"), locks.length === 0
        ? empty(pager.after ? "No further locks." : "No lock is held.")
        : table(["Lock", "Holders", "Waiters, in order"], locks.map(row)));
  });
  return task;
}
