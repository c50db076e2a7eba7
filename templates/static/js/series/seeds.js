// The curves of a setting's seeds as one: their mean, with a band. generator/charts/seeds.py does so for a figure.
import { interpolate, lastX } from "./points.js";
import { extent, within } from "./scales.js";
import { smoothed } from "./smoothing.js";

/** @import { Curve, Points, Values } from "../charts/types.js" */

/**
 * The mean of the logged values. Its `trend` and its band are those of the smoothed seeds.
 *
 * Where seeds differ in length, the mean goes on with those that are left, and `fullUntil` tells from where.
 * @param {Curve[]} curves
 * @param {number} weight
 * @returns {Curve}
 */
export function averaged(curves, weight) {
  if (curves.length === 1) return curves[0];
  const logged = curves.map((curve) => curve.means ?? curve.points); // an average of extremes would be biased
  const [{ xs }] = [...logged].sort((a, b) => lastX(b) - lastX(a));
  const smoothedSeeds = curves.map((curve) => smoothed(curve, weight));
  const loggedColumns = xs.map((x) => valuesAt(logged, x));
  const smoothedColumns = xs.map((x) => valuesAt(smoothedSeeds, x));

  /** @type {Curve} */
  const curve = {
    points: { xs, ys: combined(loggedColumns, mean) },
    trend: { xs, ys: combined(smoothedColumns, mean) },
    band: { lows: combined(smoothedColumns, Math.min), highs: combined(smoothedColumns, Math.max) },
    style: curves[0].style,
    range: extent(curves.flatMap((seed) => seed.range)),
    logged: curves.find((seed) => seed.logged)?.logged,
  };
  const shortestEnd = Math.min(...logged.map(lastX));
  const lacksASeed = xs.some((x) => x > shortestEnd);
  if (lacksASeed) curve.fullUntil = shortestEnd;
  return curve;
}

/** @param {number[]} values */
export function mean(...values) {
  return values.reduce((sum, value) => sum + value) / values.length;
}

/**
 * The sample standard deviation.
 * @param {number[]} values
 */
export function standardDeviation(values) {
  const offsets = values.map((value) => value - values[0]); // so that equal values give exactly 0
  const meanOffset = mean(...offsets);
  return Math.hypot(...offsets.map((offset) => offset - meanOffset)) / Math.sqrt(values.length - 1);
}

/**
 * The value of each seed that reaches this x.
 * @param {Points[]} seeds
 * @param {number} x
 * @returns {Values}
 */
function valuesAt(seeds, x) {
  const reaching = seeds.filter((seed) => within(x, [seed.xs[0], lastX(seed)]));
  return reaching.map((seed) => interpolate(seed, x));
}

/**
 * One value for each column. A gap in any seed is a gap in all, since the rest would flatter the setting.
 * @param {Values[]} columns
 * @param {(...values: number[]) => number} combine
 * @returns {Values}
 */
function combined(columns, combine) {
  return columns.map((column) => {
    const values = column.filter((y) => y !== null);
    if (values.length === 0 || values.length < column.length) return null;
    return combine(...values);
  });
}
