// Smoothing a curve, and averaging seeds. generator/charts does the same for an exported figure.
import { ABSURD_HEIGHTS } from "../core/constants.js";
import { bisect, extent, interpolate, lastX, within } from "./points.js";

/** @import { Curve, Points, Range, Values } from "../charts/types.js" */

/**
 * The debiased moving average that TensorBoard shows. A value that is absurdly far off the usual range is left
 * out, because one loss of 1e15 would hold the average off the chart for hundreds of points.
 * @param {Values} ys
 * @param {number} weight
 * @param {Range} usualRange
 * @returns {Values}
 */
export function movingAverage(ys, weight, [low, high]) {
  const reach = ABSURD_HEIGHTS * (high - low || Infinity);
  let mean = 0;
  let mass = 0;
  const means = ys.slice();
  for (let index = 0; index < ys.length; index++) {
    const y = ys[index];
    if (y === null) continue;
    if (y >= low - reach && y <= high + reach) {
      mass = weight * mass + (1 - weight);
      mean += ((y - mean) * (1 - weight)) / mass;
    }
    if (mass > 0) means[index] = mean;
  }
  return means;
}

/**
 * The curve's points, smoothed if it is noisy. Smoothing ends where the run broke, so that a blow-up looks like one.
 * @param {Curve} curve
 * @param {number} weight
 * @returns {Points}
 */
export function smoothed(curve, weight) {
  const { xs, ys } = curve.means ?? curve.points;
  if (curve.style !== "noisy" || weight === 0) return { xs, ys };
  const end = bisect(xs, curve.brokeAt ?? Infinity);
  if (end === xs.length) return { xs, ys: movingAverage(ys, weight, curve.range) };
  return { xs, ys: movingAverage(ys.slice(0, end), weight, curve.range).concat(ys.slice(end)) };
}

/**
 * The weight to smooth a chart with at first: the most that any of its series asks for, unless one asks for none.
 * @param {{smooth?: number | null}[]} series
 */
export function defaultWeight(series) {
  if (series.some(({ smooth }) => smooth === null)) return 0;
  return Math.max(0, ...series.map(({ smooth }) => smooth ?? 0));
}

// The curves of a group's seeds become their mean, with a band.

/**
 * The mean of the logged values. Its `trend` and its band are those of the smoothed seeds.
 *
 * Where seeds differ in length, the mean goes on with those that are left, and `fullUntil` says from where.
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
