// Lines and the reader's view -> the scene that fills the `curves` spec.
import { lastX } from "../series/points.js";
import { wholeDomain } from "../series/scales.js";
import { smoothed } from "../series/smoothing.js";
import { markRows, tagRows } from "./captions.js";
import { lineRows } from "./line-rows.js";
import { remarksOn } from "./remarks.js";
import { MANY_LINES, yDomainOf } from "./y-domain.js";

/** @import { Line, Mark, Points, Range, Row, Scene, ShownLine, Size, View } from "./types.js" */

/**
 * @typedef {object} Frame The plot's size in pixels, and what it shows.
 * @property {Size} size
 * @property {Range} xDomain
 * @property {Range} yDomain
 * @property {boolean} log
 */

// Vega's time goes by the number of rows, so the lines of a chart share a budget.
const BUCKETS_PER_PIXEL = 4;
const FEWEST_BUCKETS = 40;

// The logged values lie faintly behind a smoothed line, unless there are so many lines that they would be a blur.
const MOST_RAW_LINES_IF_SMALL = 2;

/**
 * The lines are in the order of the legend. The first is drawn on top.
 * @param {{lines: Line[], marks?: Mark[], rings?: Row[], endX?: number, isSmall?: boolean}} curves
 * @param {View} view
 * @param {Size} size
 * @returns {Scene}
 */
export function curveScene({ lines, marks = [], rings = [], endX, isSmall = false }, view, size) {
  const log = view.log && lines.some(hasPositiveValue);
  const shownLines = lines.map((line) => inView(line, view.smooth, log));
  const wholeX = wholeDomain(endX ?? Math.max(0, ...lines.map((line) => lastX(line.points))));
  const xDomain = view.zoom ?? wholeX;
  const drawsRaw = lines.length <= (isSmall ? MOST_RAW_LINES_IF_SMALL : MANY_LINES);
  const yDomain = yDomainOf(shownLines, xDomain, { log, outliers: view.outliers, drawsRaw });
  const frame = { size, xDomain, yDomain, log };

  const shareOfBudget = (BUCKETS_PER_PIXEL * size.width) / lines.length;
  const bucketCount = Math.max(FEWEST_BUCKETS, Math.min(size.width, shareOfBudget));
  const rowsByLine = shownLines.map((shown) => lineRows(shown, frame, bucketCount, drawsRaw)).reverse();
  const offScale = rowsByLine.flatMap((rows) => rows.offScale);
  const isSmoothed = view.smooth > 0 && lines.some((line) => line.style === "noisy");

  /** @type {Scene["datasets"]} */
  const datasets = {
    raw: rowsByLine.flatMap((rows) => rows.raw),
    lines: rowsByLine.flatMap((rows) => rows.line),
    dots: rowsByLine.flatMap((rows) => rows.dots),
    clipped: rowsByLine.flatMap((rows) => rows.clipped),
  };
  if (lines.some((line) => line.band)) datasets.bands = rowsByLine.flatMap((rows) => rows.band);
  if (lines.some((line) => line.tag)) datasets.tags = tagRows(shownLines, frame);
  if (marks.length > 0) Object.assign(datasets, { marks: markRows(marks, frame), rings });
  return {
    datasets,
    params: { xDomain, yDomain },
    colours: [...new Map(lines.map((line) => [line.label, line.look.colour]))],
    xTitle: view.axis.title,
    yScale: log ? "log" : "linear",
    remarks: remarksOn(lines, view, frame, offScale),
    curves: { lines: shownLines, axis: view.axis, wholeX, smooth: isSmoothed ? view.smooth : 0 },
  };
}

/** @param {Line} line */
function hasPositiveValue(line) {
  return line.points.ys.some((y) => y !== null && y > 0);
}

/**
 * @param {Line} line
 * @param {number} weight
 * @param {boolean} log
 * @returns {ShownLine}
 */
export function inView(line, weight, log) {
  const onScale = log ? positiveOnly : (/** @type {Points} */ points) => points;
  const raw = onScale(line.points);
  if (line.style !== "noisy" || weight === 0) return { line, raw, drawn: raw, trend: line.points };
  const trend = line.trend ?? smoothed(line, weight);
  return { line, raw, drawn: onScale(trend), trend };
}

/** @param {Points} points */
function positiveOnly({ xs, ys }) {
  return { xs, ys: ys.map((y) => (y !== null && y > 0 ? y : null)) };
}
