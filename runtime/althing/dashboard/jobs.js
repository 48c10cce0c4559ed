// The list of jobs, from which one is chosen.

import {byId, el, onChoice, show} from "./dom.js";
import {clipped, exact} from "./format.js";
import {JobDetail, pathOf} from "./job_detail.js";
import {Pager} from "./pager.js";
import {sectionTask} from "./section.js";
import {badge, cell, code, empty, labelChips, muted, numberCell, table}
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
            cell(el("button", {"class": "link name", "value": pathOf(job),
                               "aria-current": String(isChosen)},
                    code(pathOf(job)))),
            cell(badge(job.status),
                 job.reason ? muted(clipped(job.reason, 300)) : null),
            el("td", {class: "number"}, exact(job.running) + wanted),
            cell(el("code", {class: "unbroken"}, clipped(job.type, 40))),
            numberCell(job.version),
            cell(labelChips(job.labels)));
}

/** @param {import("./poller.js").Hurry} hurry */
export function jobTasks(hurry) {
  /** @type {Job[]} */
  let jobs = [];
  let wanted = "";
  const detail = new JobDetail(hurry);
  const pager = new Pager("job-pager", "jobs", () => hurry(task));

  function draw() {
    const chosen = jobs.find((x) => pathOf(x) === wanted)
      || jobs.find((x) => (x.instances || x.running) <= SMALL_JOB);
    wanted = chosen ? pathOf(chosen) : "";
    detail.choose(wanted);
    show(byId("job-list"), jobs.length === 0
      ? empty(pager.after ? "No further jobs." : "There are no jobs.")
      : table(["Job", "Status", "#Running", "Type", "#Version", "Needs"],
              jobs.map((x) => row(x, x === chosen))));
  }

  const task = sectionTask("jobs", 2000, async (api) => {
    jobs = await pager.load(async (after) => {
      const page = await api.read("v1/jobs", {after, limit: PAGE});
      return {items: /** @type {Job[]} */ (page.jobs), more: page.more};
    }, pathOf) || jobs;
    draw();
  });
  onChoice(byId("job-list"), (path) => {
    wanted = path;
    draw();
  });
  return [task, detail.task];
}
