// Smoothing a noisy curve.
import { ABSURD_HEIGHTS } from "../core/constants.js";
import { bisect } from "./points.js";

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
  return ys.map((y) => {
    if (y === null) return null;
    if (y >= low - reach && y <= high + reach) {
      mass = weight * mass + (1 - weight);
      mean += ((y - mean) * (1 - weight)) / mass;
    }
    if (mass === 0) return y;
    return mean;
  });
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
