// The figures at the top, and what is wrong in words.

import {byId, el, show} from "./dom.js";
import {counted, exact, size} from "./format.js";

/**
 * @param {string} title
 * @param {string} figure
 * @param {string} remark
 */
function tile(title, figure, remark) {
  return el("div", {class: "card"}, el("dt", {}, title),
            el("dd", {}, el("strong", {}, figure), el("small", {}, remark)));
}

/**
 * Without a leader nobody marks a member as down, so "up" says nothing.
 * @param {View} view
 * @param {Member} member
 */
export function isInDoubt({status, areMembersConfirmed}, member) {
  return !areMembersConfirmed && !(status && status.name === member.name);
}

/**
 * @param {View} view
 * @param {Member[]} members
 */
function memberTile(view, members) {
  const lost = view.voters.filter((x) => x.state === "unreachable");
  const listed = members.filter(
    (x) => x.status !== "down" && !lost.some(({name}) => name === x.name));
  const live = listed.filter((x) => !isInDoubt(view, x));
  const unknown = listed.length - live.length;
  const voters = live.filter((x) => x.role === "voter").length;
  const workers = live.length - voters;
  return tile("Live members", exact(live.length),
              `${counted(voters, "voter")}, ${counted(workers, "worker")}`
              + (unknown > 0 ? `; ${exact(unknown)} unknown` : ""));
}

/**
 * A worker holds no registry, and so has none of these.
 * @param {Samples} samples
 */
function registryTiles(samples) {
  const gauge = (/** @type {string} */ name) =>
    Number(samples.get(`althing_${name}`));
  if (!samples.has("althing_keys"))
    return [];
  const quota = gauge("quota_bytes");
  return [
    tile("Keys", exact(gauge("keys")), "with Althing's own"),
    tile("Stored", size(gauge("stored_bytes")),
         quota > 0 ? `of ${size(quota)}` : ""),
    tile("Sessions", exact(gauge("sessions")),
         `${counted(gauge("locks"), "lock")} held`),
  ];
}

/** @param {View} view */
export function showSummary(view) {
  const {status, members, samples} = view;
  if (!status)
    return;
  show(byId("tiles"),
       tile("Leader", status.leader ? status.leader.name : "none",
            `epoch ${exact(status.epoch)}`),
       members && memberTile(view, members),
       tile("Revision", exact(status.revision), `as ${status.name} knows it`),
       ...registryTiles(samples));
}

/** @param {string[]} problems */
export function showProblems(problems) {
  show(byId("problems"), ...problems.map((problem) => el(
    "li", {class: "warn"},
    // Commands come in backquotes.
    ...problem.split("`").map((x, at) => at % 2 ? el("code", {}, x) : x))));
}
