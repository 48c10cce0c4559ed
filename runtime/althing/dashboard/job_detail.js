// The chosen job: where its instances run, its totals and its config.

import {segment} from "./api.js";
import {byId, el, show} from "./dom.js";
import {clipped} from "./format.js";
import {Pager} from "./pager.js";
import {sectionTask} from "./section.js";
import {readTotals} from "./totals.js";
import {badge, cell, code, countsByMember, empty, muted, numberCell, table,
        valueBlock} from "./widgets.js";

const INSTANCES = 10;

/** @param {Job} job */
export function pathOf(job) {
  return `${job.tenant}/${job.namespace}/${job.name}`;
}

/** @param {Assignment} instance */
function instanceRow(instance) {
  const remark = instance.reason || instance.last_error;
  return el("tr", {},
            cell(String(instance.index)),
            cell(instance.member || "–"),
            cell(badge(instance.status),
                 remark && muted(code(clipped(remark, 300)))),
            numberCell(instance.restarts),
            el("td", {class: "number"}, String(instance.token || "–")));
}

/** @param {Job} job */
function config({config: given, config_base64}) {
  if (given === "")
    return null;
  const value = typeof given === "string" ? given
                                          : JSON.stringify(given, null, 2);
  return el("details", {class: "padded"}, el("summary", {}, "Config"),
            ...valueBlock({value, value_base64: config_base64}, false));
}

export class JobDetail {
  /** @param {import("./poller.js").Hurry} hurry */
  constructor(hurry) {
    this.hurry = hurry;
    this.path = "";
    /** @type {Assignment[]} */
    this.assignments = [];
    this.pager = new Pager("instance-pager", "instances",
                           () => this.drawInstances(), false);
    this.task = sectionTask("job", 2000, (api) => this.refresh(api));
  }

  /** @param {string} path Empty for none. */
  choose(path) {
    if (path === this.path)
      return;
    this.path = path;
    this.assignments = [];
    this.pager.reset();
    byId("job").hidden = !path;
    show(byId("job-title"), "Placement of ", code(path));
    byId("job").querySelectorAll(".data").forEach((x) => show(x));
    this.hurry(this.task);
  }

  drawInstances() {
    const rows = this.pager.cut(this.assignments, INSTANCES).map(instanceRow);
    show(byId("instance-list"), rows.length === 0
      ? empty("It has no instances.")
      : table(["Instance", "Member", "Status", "#Restarts", "#Token"], rows));
  }

  /** @param {import("./api.js").Api} api */
  async refresh(api) {
    const {path} = this;
    if (!path)
      return;
    /** @type {Job & {assignments: Assignment[]}} */
    const job = await api.read(`v1/jobs/${segment(path)}`);
    if (path !== this.path)
      return;
    // Those in trouble come first, or they would be lost among thousands.
    this.assignments = [
      ...job.assignments.filter((x) => x.status !== "running"),
      ...job.assignments.filter((x) => x.status === "running"),
    ];
    show(byId("job-placement"),
         countsByMember(this.assignments.map((x) => x.member)));
    show(byId("job-config"), config(job));
    this.drawInstances();
    const totals = await readTotals(api, job.id);
    if (path === this.path)
      show(byId("job-totals"), ...totals);
  }
}
