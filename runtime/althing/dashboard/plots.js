// Rates and latency, from this node's counters since the page was opened.

import {chart} from "./chart.js";
import {byId, el, show} from "./dom.js";
import {duration, rate} from "./format.js";
import {growth, parseSamples, quantile} from "./samples.js";
import {sectionTask} from "./section.js";
import {empty} from "./widgets.js";

const WINDOW_MS = 120000;
// The plots widen in steps, so that a fresh page is not nearly blank.
const STEP_MS = 30000;
// Readings further apart say little of the time between, which stays blank.
const GAP_MS = 15000;

/**
 * @typedef {(before: Samples, after: Samples, seconds: number) => number}
 *   Measure
 */

/** @type {(prefix: string) => Measure} */
const perSecond = (prefix) => (before, after, seconds) =>
  growth(before, after, prefix) / seconds;

/** @type {(prefix: string, share: number) => Measure} */
const latency = (prefix, share) => (before, after) =>
  quantile(before, after, prefix, share);

const READS = 'request_duration_seconds_bucket{kind="read"';
const WRITES = 'request_duration_seconds_bucket{kind="write"';
const COMMITS = "commit_duration_seconds_bucket";
const SYNCS = "sync_duration_seconds_bucket";

const RATE = {format: rate, least: 2};
const LATENCY = {format: duration, least: 0.001};

/**
 * @type {{title: string, scope: string, scale: typeof RATE,
 *         needsJournal?: boolean, lines: Record<string, Measure>}[]}
 */
const PLOTS = [
  {title: "Changes", scope: "whole cluster", scale: RATE, lines: {
    revisions: perSecond("revision"),
  }},
  {title: "Requests", scope: "this node", scale: RATE, lines: {
    writes: perSecond('request_duration_seconds_count{kind="write"'),
    reads: perSecond('request_duration_seconds_count{kind="read"'),
    errors: perSecond("rejections_total"),
  }},
  {title: "Request latency", scope: "this node", scale: LATENCY, lines: {
    "write p99": latency(WRITES, 0.99),
    "write p50": latency(WRITES, 0.5),
    "read p99": latency(READS, 0.99),
  }},
  {title: "Journal latency", scope: "this node", scale: LATENCY,
   needsJournal: true, lines: {
     "sync p99": latency(SYNCS, 0.99),
     "commit p99 (leader)": latency(COMMITS, 0.99),
   }},
];

/** @param {View} view */
export function plotTask(view) {
  /** @type {{at: number, values: Map<Measure, number>}[]} */
  let history = [];
  let readAt = -Infinity;

  /** @param {Samples} samples */
  function record(samples) {
    // The wall clock, as the other may stand still while a computer sleeps.
    const now = Date.now();
    const values = new Map();
    const isGap = now <= readAt || now - readAt > GAP_MS;
    for (const measure of PLOTS.flatMap((x) => Object.values(x.lines)))
      values.set(measure, isGap ? NaN : measure(view.samples, samples,
                                                (now - readAt) / 1000));
    history = history.filter(({at}) => at < now && at >= now - WINDOW_MS);
    history.push({at: now, values});
    readAt = now;
    view.samples = samples;
  }

  /** @param {typeof PLOTS[0]} plot */
  function figure({title, scope, scale, needsJournal, lines}) {
    const steps = Math.max(1, Math.ceil((readAt - history[0].at) / STEP_MS));
    const spanMs = steps * STEP_MS;
    const series = Object.entries(lines).map(([name, measure]) => ({
      name,
      points: history.map(({at, values}) => (
        {x: 1 - (readAt - at) / spanMs, y: Number(values.get(measure))})),
    }));
    const isWorker = view.status && view.status.role === "worker";
    return el("figure", {class: "card"},
              el("figcaption", {}, el("h3", {}, title),
                 el("span", {class: "muted"}, scope)),
              ...needsJournal && isWorker
                ? [empty("A worker has no journal.")]
                : chart(series, scale.format, scale.least,
                        `${duration(spanMs / 1000)} ago`));
  }

  return sectionTask("plots", 1000, async (api) => {
    record(parseSamples(await api.text("metrics", {brief: "true"})));
    show(byId("figures"), ...PLOTS.map(figure));
  });
}
