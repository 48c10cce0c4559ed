// Says on each section how far its data can be trusted.

import {byId, show} from "./dom.js";
import {clipped} from "./format.js";

/**
 * @param {string} id
 * @param {number} everyMs
 * @param {(api: import("./api.js").Api) => Promise<void>} refresh
 * @returns {import("./poller.js").Task}
 */
export function sectionTask(id, everyMs, refresh) {
  const section = byId(id);
  const note = /** @type {Element} */ (section.querySelector(".note"));
  return {
    everyMs,
    refresh,
    report(failure, wasStale) {
      section.classList.toggle("failed", failure !== null);
      note.className = `note ${failure ? "bad" : "warn"}`;
      show(note, failure ? `Not updated: ${clipped(failure.message, 200)}`
                         : wasStale && "Stale: read without a leader");
    },
  };
}
