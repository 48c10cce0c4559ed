// The header: which node this is, and whether it answers and has a leader.

import {byId, el, show} from "./dom.js";
import {showSummary} from "./summary.js";
import {code} from "./widgets.js";

/**
 * @param {string} tone
 * @param {string} word
 * @param {string} explanation
 */
function announce(tone, word, explanation = "") {
  byId("contact").className = `badge ${tone}`;
  show(byId("contact"), word);
  show(byId("banner"), explanation && el(
    "p", {class: tone}, el("strong", {}, `${word}. `), explanation));
  return word;
}

/**
 * @param {View} view
 * @returns {import("./poller.js").Task}
 */
export function contactTask(view) {
  let heardAt = "";

  /** @param {Error | null} failure */
  function announceState(failure) {
    if (failure || !view.status) {
      const age = heardAt && ` What you see is from ${heardAt}.`;
      return announce("bad", "Lost contact",
                      `This node does not answer.${age} Trying again.`);
    }
    if (view.status.leader)
      return announce("good", "Live");
    return announce("warn", "No leader",
                    `${view.status.name} knows of no leader, so writes fail `
                    + "and what you see may be stale.");
  }

  return {
    everyMs: 1000,
    async refresh(api) {
      /** @type {Status} */
      const status = await api.get("v1/status");
      view.status = status;
      heardAt = new Date().toLocaleString();
      show(byId("identity"), "Seen from ", el("strong", {}, status.name),
           `, a ${status.role}`, status.cluster && " of cluster ",
           status.cluster && code(status.cluster));
      showSummary(view);
    },
    report(failure) {
      document.body.classList.toggle("lost", failure !== null);
      const state = announceState(failure);
      document.title = [state, view.status && view.status.name, "Althing"]
        .filter(Boolean).join(" · ");
    },
  };
}
