// What a job or an entity type has counted, on all members.

import {sparkline} from "./chart.js";
import {el} from "./dom.js";
import {clipped, counted, exact, rate} from "./format.js";
import {cell, empty, numberCell, table} from "./widgets.js";

const TOTALS = 30;

/**
 * @param {JobMetrics} metrics
 * @param {string[]} missing
 */
function totals(metrics, missing) {
  const all = Object.entries(metrics.totals);
  const rates = new Map(Object.entries(metrics.rates));
  const rows = all.slice(0, TOTALS).map(([name, total]) => {
    const past = rates.get(name) || [];
    const latest = past.length > 0 ? past[past.length - 1] : NaN;
    return el("tr", {}, cell(el("code", {class: "name"}, name)),
              numberCell(total),
              el("td", {class: "number"}, rate(latest)),
              el("td", {class: "number"}, sparkline(past)));
  });
  return [
    rows.length > 0
      && table(["Metric", "#Total", "#Rate", "#Trend"], rows),
    all.length > TOTALS && empty(`And ${exact(all.length - TOTALS)} more.`),
    missing.length > 0 && empty(
      `${counted(missing.length, "member")} did not answer, so totals may be `
      + `low: ${clipped(missing.join(", "), 200)}`),
  ];
}

/**
 * @param {import("./api.js").Api} api
 * @param {number} id
 */
export async function readTotals(api, id) {
  if (!api.hasLeader)
    return [empty("Totals need a leader.")];
  const {jobs, missing} = await api.get("v1/metrics", {job: id, brief: "true"});
  return totals(jobs[id] || {totals: {}, rates: {}}, missing);
}
