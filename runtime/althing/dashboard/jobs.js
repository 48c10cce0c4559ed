// The list of jobs, from which one is chosen.

import {choose, chosen, chosenPath, onChosen} from "./choice.js";
import {byId, el, onChoice, show} from "./dom.js";
import {clipped, exact} from "./format.js";
import {JobDetail, pathOf} from "./job_detail.js";
import {justBefore, Pager} from "./pager.js";
import {reveal} from "./reveal.js";
import {sectionTask} from "./section.js";
import {badge, cell, choiceButton, empty, labelChips, muted, numberCell, table}
  from "./widgets.js";

const PAGE = 10;
// A job's placement comes whole, so a larger one is fetched only on demand.
const SMALL_JOB = 100;

/**
 * @param {Job} job
 * @param {boolean} isChosen
 */
function row(job, isChosen) {
  const wanted = job.instances === null ? " (every member)"
                                        : ` of ${exact(job.instances)}`;
  return el("tr", {class: isChosen ? "chosen" : null},
            cell(choiceButton(pathOf(job), isChosen)),
            cell(badge(job.status),
                 job.reason ? muted(clipped(job.reason, 300)) : null),
            el("td", {class: "number"}, exact(job.running) + wanted),
            cell(el("code", {class: "unbroken"}, clipped(job.type, 40))),
            numberCell(job.version),
            cell(labelChips(job.labels)));
}

/**
 * @param {import("./api.js").Api} api
 * @param {string} after
 * @param {number} limit
 * @returns {Promise<{items: Job[], more: boolean}>}
 */
async function jobsAfter(api, after, limit) {
  const {jobs, more} = await api.read("v1/jobs", {after, limit});
  return {items: jobs, more};
}

/**
 * The job that a path or a short name stands for, or else the first whose name
 * is that or begins so. Empty if there is none.
 * @param {import("./api.js").Api} api
 * @param {string} text
 */
async function findJob(api, text) {
  const isShort = !text.includes("/");
  const path = isShort ? `default/default/${text}` : text;
  const {items: [first]} = await jobsAfter(api, justBefore(path), 1);
  if (first && pathOf(first) === path)
    return path;
  let similar = "";
  for (let after = "", more = isShort; more;) {
    const page = await jobsAfter(api, after, 1000);
    for (const job of page.items) {
      after = pathOf(job);
      if (job.name === text)
        return after;
      similar = similar || (job.name.startsWith(text) ? after : "");
    }
    ({more} = page);
  }
  return similar;
}

/** @param {import("./poller.js").Hurry} hurry */
export function jobTasks(hurry) {
  /** @type {Job[]} */
  let jobs = [];
  /** What the user has typed, until it is looked up. */
  let sought = "";
  /** A link leads to this job, so its page is to be shown. */
  let linked = chosen("job");
  const detail = new JobDetail(hurry);
  const pager = new Pager("job-pager", "jobs", () => hurry(task));
  pager.onSkip = (text) => {
    sought = text;
    pager.skipTo(text);
    hurry(task);
  };

  function draw() {
    const standIn = jobs.find((x) => pathOf(x) === detail.path)
      || jobs.find((x) => (x.instances || x.running) <= SMALL_JOB);
    detail.choose(chosen("job") || (standIn ? pathOf(standIn) : ""));
    show(byId("job-list"), jobs.length === 0
      ? empty(pager.after ? "No further jobs." : "There are no jobs.")
      : table(["Job", "Status", "#Running", "Type", "#Version", "Needs"],
              jobs.map((x) => row(x, pathOf(x) === detail.path))));
  }

  const task = sectionTask("jobs", 2000, async (api) => {
    const load = async () => {
      jobs = await pager.load((x) => jobsAfter(api, x, PAGE), pathOf) || jobs;
    };
    const [text, target] = [sought, linked];
    sought = linked = "";
    const found = text && await findJob(api, text);
    if (found && !sought) {
      pager.skipTo(found);
      choose({job: found});
    }
    await load();
    if (target && !jobs.some((x) => pathOf(x) === target)) {
      pager.skipTo(target);
      await load();
    }
    draw();
    if (target && chosenPath().length === 0 && !chosen("id"))
      reveal(byId("job"));
  });
  onChoice(byId("job-list"), (job) => choose({job}));
  onChosen(draw);
  return [task, detail.task];
}
