// What a chart, or a whole run, shows in the reader's view, as CSV.
import { thousands } from "../core/text.js";
import { smoothed } from "../series/averages.js";
import { axisFor, curveOf, hasAxis, position } from "../series/axes.js";
import { interpolate, within } from "../series/points.js";

/** @import { Axis, Curve, Range, ShownCurves, ShownLine, View } from "./types.js" */
/** @import { Run } from "../core/data.js" */

/**
 * A row for each step in view, and a column for each series. The other axes and the smoothed series follow those.
 * @param {Run} run
 * @param {View} view
 */
export function runAsCsv(run, view) {
  /** @type {Map<number, Map<string, string>>} */
  const cellsByStep = new Map();
  for (const [key, series] of run.series) {
    const curve = curveOf(run, key, view.axis);
    if (!curve) continue;
    const isSmoothed = view.smooth > 0 && curve.style === "noisy";
    const trend = smoothed(curve, view.smooth);
    for (const [index, step] of series.points.xs.entries()) {
      const x = curve.points.xs[index];
      if (view.zoom && !within(x, view.zoom)) continue;
      const cells = cellsByStep.get(step) ?? placeCells(curve, index, view.axis);
      cells.set(key, valueCell(curve.points.ys[index]));
      if (isSmoothed) cells.set(`${key} (smoothed ${view.smooth})`, valueCell(interpolate(trend, x)));
      if (curve.logged) cells.set("note", thinnedNote(curve.logged));
      cellsByStep.set(step, cells);
    }
  }
  const inOrder = [...cellsByStep].sort(([a], [b]) => a - b);
  const rows = inOrder.map(([, cells]) => cells);
  return asCsv(rows, [run.unit, ...run.series.keys()]);
}

const VALUE_DIGITS = 6; // all that single precision holds
const PLACE_DIGITS = 8;

/**
 * A row for each point in view. Columns that no line has are left out.
 * @param {ShownCurves} curves
 * @param {Range} xDomain
 */
export function chartAsCsv(curves, xDomain) {
  const rows = [];
  for (const shown of curves.lines) {
    for (const [index, x] of shown.line.points.xs.entries()) {
      if (within(x, xDomain)) rows.push(pointCells(shown, index, curves));
    }
  }
  return asCsv(rows);
}

/**
 * @param {ShownLine} shown
 * @param {number} index
 * @param {ShownCurves} curves
 */
function pointCells({ line, trend }, index, { axis, smooth }) {
  const x = line.points.xs[index];
  const cells = new Map([["series", textCell(line.name)], ...placeCells(line, index, axis)]);
  cells.set("value", valueCell(line.points.ys[index]));
  if (smooth > 0 && line.style === "noisy") cells.set(`smoothed ${smooth}`, valueCell(interpolate(trend, x)));
  if (line.band) {
    cells.set("lowest seed", valueCell(line.band.lows[index]));
    cells.set("highest seed", valueCell(line.band.highs[index]));
  }
  if (line.logged) cells.set("note", thinnedNote(line.logged));
  return cells;
}

/**
 * Where a point lies, by heading: its step and its epoch if they are known, and its place on the axis in view.
 * @param {Curve} curve
 * @param {number} index
 * @param {Axis} axisInView
 */
function placeCells({ origin, points }, index, axisInView) {
  /** @type {Map<string, string>} */
  const cells = new Map();
  for (const name of ["step", "epoch"]) {
    if (!origin || !hasAxis(origin.run, name)) continue;
    cells.set(name, placeCell(position(origin.run, axisFor(name), origin.steps[index])));
  }
  return cells.set(axisInView.title, placeCell(points.xs[index]));
}

/** @param {number} loggedCount */
function thinnedNote(loggedCount) {
  return textCell(`Thinned from ${thousands(loggedCount)} rows; trainer-report export history gives them all`);
}

/**
 * Rows of cells by heading, as text. The `firstHeadings` come first, and the others as they turn up.
 * @param {Map<string, string>[]} rows
 * @param {string[]} firstHeadings
 */
export function asCsv(rows, firstHeadings = []) {
  const headings = [...new Set([...firstHeadings, ...rows.flatMap((cells) => [...cells.keys()])])];
  const body = rows.map((cells) => headings.map((heading) => cells.get(heading) ?? ""));
  return [headings.map(textCell), ...body].map((cells) => `${cells.join(",")}\r\n`).join("");
}

/** @param {number | null} value */
export function valueCell(value) {
  if (value === null) return "NaN";
  return String(Number(value.toPrecision(VALUE_DIGITS)));
}

/** @param {number} x */
function placeCell(x) {
  if (Number.isInteger(x)) return String(x);
  return String(Number(x.toPrecision(PLACE_DIGITS)));
}

/**
 * Quoted, and with an apostrophe before a start that a spreadsheet would take for a formula.
 * @param {string} text
 */
function textCell(text) {
  const harmless = text.replace(/^\s*[=+\-@]/, "'$&");
  return `"${harmless.replaceAll('"', '""')}"`;
}
