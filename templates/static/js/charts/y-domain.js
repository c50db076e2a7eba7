// How much of the y axis a view shows.

import { bisect, extent, isEmpty, padded, paddedForLog, positiveOnly, shareOf } from "../series/points.js";

/** @import { Points, Range, ShownLine, Values } from "./types.js" */

export const MANY_LINES = 12;

// Among many runs, a few on another scale must not flatten the rest.
const TYPICAL_QUANTILE = 0.85;
const TYPICAL_FACTOR = 3;

const SINGLE_PRECISION = 1e-5; // values and their usual range are rounded, each in its own way
const X_ROUNDING = 1e-12;

/**
 * The domain for the values in view. Outliers count only on request, on a log axis, or when there is nothing else.
 * @param {ShownLine[]} lines
 * @param {Range} xDomain
 * @param {{log: boolean, outliers: boolean, drawsRaw: boolean}} view
 * @returns {Range}
 */
export function yDomainOf(lines, xDomain, view) {
  const wholeRanges = [];
  const usualRanges = [];
  for (const shown of lines) {
    const { whole, usual } = rangesInView(shown, xDomain, view);
    wholeRanges.push(whole);
    usualRanges.push(usual);
  }
  const whole = extent(wholeRanges.flat().filter(Number.isFinite));
  if (view.log) return paddedForLog(whole);
  const usual = typicalExtent(usualRanges.filter((range) => !isEmpty(range)));
  if (view.outliers || isEmpty(usual)) return padded(whole);
  return padded(usual);
}

/**
 * The range of all that is drawn of a line, and the range without its outliers.
 * @param {ShownLine} shown
 * @param {Range} xDomain
 * @param {{log: boolean, drawsRaw: boolean}} view
 */
function rangesInView({ line, raw, drawn }, xDomain, { log, drawsRaw }) {
  const valuesOf = (/** @type {Points} */ points) => valuesInView(points, xDomain, log);
  const usualOf = (/** @type {Values} */ values) => values.filter((y) => y !== null && isUsual(y, line.range));
  const isSmoothed = drawn !== raw;
  const lineValues = valuesOf(drawn);
  let values = lineValues;
  if (line.band) {
    const edges = [line.band.lows, line.band.highs].map((ys) => ({ xs: drawn.xs, ys }));
    values = values.concat(...edges.map((edge) => valuesOf(log ? positiveOnly(edge) : edge)));
  } else if (drawsRaw && isSmoothed) {
    values = values.concat(valuesOf(raw));
  }
  const whole = extent(values);
  if (whole.every((end) => isUsual(end, line.range))) return { whole, usual: whole };

  // A moving average lags behind a steep fall. Where most of it would be off the scale, it is no outlier.
  const isMostly = (/** @type {Values} */ some) => 2 * usualOf(some).length > some.filter(Number.isFinite).length;
  const lags = isSmoothed && !isMostly(lineValues) && isMostly(valuesOf(raw));
  return { whole, usual: extent(usualOf(values).concat(lags ? lineValues : [])) };
}

/**
 * The values of the points in view, and those at which the line crosses the view's edges.
 * @param {Points} points
 * @param {Range} xDomain
 * @param {boolean} log
 */
function valuesInView({ xs, ys }, [from, to], log) {
  const start = bisect(xs, from);
  const end = bisect(xs, to * (1 + X_ROUNDING) + X_ROUNDING);

  /** The line is straight between two points on either scale. */
  function crossing(/** @type {number} */ x, /** @type {number} */ after) {
    const [yBefore = null, yAfter = null] = [ys[after - 1], ys[after]];
    if (yBefore === null || yAfter === null) return null;
    const share = shareOf(x, [xs[after - 1], xs[after]]);
    return log ? yBefore * (yAfter / yBefore) ** share : yBefore + (yAfter - yBefore) * share;
  }

  const crossings = [crossing(from, start), crossing(to, end)].filter((y) => y !== null);
  return ys.slice(start, end).concat(crossings);
}

/**
 * @param {number} y
 * @param {Range} usualRange
 */
export function isUsual(y, [low, high]) {
  const tolerance = SINGLE_PRECISION * Math.abs(y);
  return y >= low - tolerance && y <= high + tolerance;
}

/** @param {Range[]} ranges */
function typicalExtent(ranges) {
  const ends = ranges.flat();
  if (ranges.length <= MANY_LINES) return extent(ends);
  const highs = ranges.map(([, high]) => high).sort((a, b) => a - b);
  const typicalHigh = highs[Math.floor(TYPICAL_QUANTILE * highs.length)];
  if (typicalHigh <= 0) return extent(ends);
  return extent(ends.filter((y) => y <= TYPICAL_FACTOR * typicalHigh));
}
