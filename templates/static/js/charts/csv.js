// What a chart of curves shows, as CSV.
import { thousands } from "../core/numbers.js";
import { axisFor, hasAxis, position } from "../series/axes.js";
import { interpolate } from "../series/points.js";
import { within } from "../series/scales.js";

/** @import { Axis, Curve, Range, ShownCurves, ShownLine } from "./types.js" */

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
export function placeCells({ origin, points }, index, axisInView) {
  /** @type {Map<string, string>} */
  const cells = new Map();
  for (const name of ["step", "epoch"]) {
    if (!origin || !hasAxis(origin.run, name)) continue;
    cells.set(name, placeCell(position(origin.run, axisFor(name), origin.steps[index])));
  }
  return cells.set(axisInView.title, placeCell(points.xs[index]));
}

/** @param {number} loggedCount */
export function thinnedNote(loggedCount) {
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
