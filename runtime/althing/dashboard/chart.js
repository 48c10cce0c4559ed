// Draws lines as SVG.

import {el} from "./dom.js";

const GRID = "M0,0H100M0,50H100M0,100H100";

/**
 * The least of 1, 2, 4, 6, 10, 20 and so on that is enough; all halve neatly.
 * @param {number[]} values
 * @param {number} least
 */
function ceilingOf(values, least) {
  const peak = Math.max(least, ...values.filter(Number.isFinite));
  const unit = 10 ** Math.floor(Math.log10(peak));
  return unit * ([1, 2, 4, 6].find((x) => x * unit >= peak) || 10);
}

/**
 * @param {Point[]} points
 * @param {number} ceiling
 * @param {number} series
 */
function line(points, ceiling, series) {
  const steps = points.map(({x, y}, at) => {
    if (Number.isNaN(y))
      return "";
    const place = [100 * x, 100 - 100 * y / ceiling].map((z) => z.toFixed(2));
    // The step of no length makes a lone point a dot.
    return at === 0 || Number.isNaN(points[at - 1].y) ? `M${place}h0`
                                                      : `L${place}`;
  });
  return el("path", {class: `series-${series}`, d: steps.join("")});
}

/**
 * It has no text of its own, so the figures must stand beside it.
 * @param {string | null} kind
 * @param {Element[]} paths
 */
function canvas(kind, ...paths) {
  return el("svg", {"class": kind, "viewBox": "0 0 100 100",
                    "preserveAspectRatio": "none", "aria-hidden": "true"},
            ...paths);
}

/** @param {number[]} values */
export function sparkline(values) {
  const last = Math.max(values.length - 1, 1);
  const points = values.map((y, at) => ({x: at / last, y}));
  return canvas("sparkline", line(points, ceilingOf(values, 1), 0));
}

/**
 * @param {{name: string, points: Point[]}[]} series
 * @param {(value: number) => string} format
 * @param {number} least The lowest that the scale may end.
 * @param {string} oldest
 */
export function chart(series, format, least, oldest) {
  const ceiling = ceilingOf(series.flatMap((x) => x.points.map((p) => p.y)),
                            least);
  const axis = (/** @type {string} */ kind, /** @type {string[]} */ marks) =>
    el("div", {class: `axis ${kind}`}, ...marks.map((x) => el("span", {}, x)));
  const legend = series.map(({name, points}, at) => el(
    "li", {}, canvas(null, line([{x: 0, y: 1}, {x: 1, y: 1}], 2, at)),
    `${name} `, el("strong", {}, format(points[points.length - 1].y))));
  return [
    el("div", {"class": "chart", "aria-hidden": "true"},
       axis("y", [format(ceiling), format(ceiling / 2), "0"]),
       canvas(null, el("path", {class: "grid", d: GRID}),
              ...series.map((x, at) => line(x.points, ceiling, at))),
       axis("x", [oldest, "now"])),
    el("ul", {class: "legend"}, ...legend),
  ];
}
