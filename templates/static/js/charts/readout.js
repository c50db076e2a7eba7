// The values of a chart's curves at one x, shown in a tooltip. Vega's own hover is too slow for many runs.
import { element } from "../core/dom.js";
import { number, thousands } from "../core/text.js";
import { bisect, clamp, interpolate, nearest, within } from "../series/points.js";

/** @import { Line, Look, Range, ShownCurves, Style, VegaView } from "./types.js" */

export const MOST_LISTED = 8; // with more curves than this, only the nearest is named

/**
 * The key of the line that is closest to a place in the plot.
 * @param {ShownCurves} curves
 * @param {VegaView} view
 * @param {number} x On the axis.
 * @param {number} top In pixels.
 */
export function closestLine({ lines }, view, x, top) {
  const scaleX = view.scale("x");
  const scaleY = view.scale("y");
  const closest = least(lines, ({ line, drawn }) => {
    const pointX = line.points.xs[nearest(line.points.xs, x)];
    const drawnY = interpolate(drawn, pointX);
    if (drawnY === null) return Infinity;
    return Math.hypot(scaleX(pointX) - scaleX(x), scaleY(drawnY) - top);
  });
  return closest.line.key;
}

/**
 * The logged values nearest to an x: their own x, and the rows of a tip. Of many lines, only one is read.
 * @param {ShownCurves} curves
 * @param {number} x
 * @param {string} key The line to read.
 */
export function readOut({ lines, axis }, x, key) {
  let readings = lines.map(({ line }) => {
    const index = nearest(line.points.xs, x);
    return { line, x: line.points.xs[index], y: line.points.ys[index] };
  });
  if (readings.length > MOST_LISTED) readings = readings.filter((reading) => reading.line.key === key);
  const sharedX = least(readings, (reading) => Math.abs(reading.x - x)).x;
  const rows = readings.map((reading) => {
    let label = reading.line.name;
    if (reading.x !== sharedX) label += ` (${placeText(axis.title, reading.x)})`;
    return tipRow(label, valueText(reading.y), swatch(reading.line));
  });
  const heading = element("b", {}, placeText(axis.title, sharedX));
  return { x: sharedX, rows: [heading, ...rows] };
}

/** @param {number | null} y */
export function valueText(y) {
  if (y === null) return "not finite";
  return number(y);
}

/**
 * `step 3,200` or `epoch 1.50`.
 * @param {string} axisTitle
 * @param {number} x
 */
export function placeText(axisTitle, x) {
  if (Number.isInteger(x)) return `${axisTitle} ${thousands(x)}`;
  return `${axisTitle} ${number(x, 3)}`;
}

/**
 * The first of the items with the smallest measure.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => number} measure
 */
function least(items, measure) {
  const measures = items.map(measure);
  return items[measures.indexOf(Math.min(...measures))] ?? items[0];
}

// Where the arrow keys lead.

const KEY_PRESSES_ACROSS = 200;

/**
 * The x of the next point of any line to the right (1) or the left (-1). At the edge of the view, x stays.
 * @param {Line[]} lines
 * @param {number} x
 * @param {number} direction
 * @param {Range} xDomain
 */
export function nextX(lines, x, direction, xDomain) {
  const leastStride = (xDomain[1] - xDomain[0]) / KEY_PRESSES_ACROSS;
  const candidates = [];
  for (const { points } of lines) {
    let index = bisect(points.xs, x + direction * leastStride);
    if (direction < 0) index -= 1;
    const candidate = points.xs[clamp(index, [0, points.xs.length - 1])];
    if (direction * (candidate - x) > 0 && within(candidate, xDomain)) candidates.push(candidate);
  }
  if (candidates.length === 0) return x;
  if (direction > 0) return Math.min(...candidates);
  return Math.max(...candidates);
}

/**
 * The key of the line below (1) or above (-1) this one at an x. Without a line to start from, it is the top one.
 * @param {Line[]} lines
 * @param {string | undefined} key
 * @param {number} direction
 * @param {number} x
 */
export function nextLine(lines, key, direction, x) {
  const heightOf = (/** @type {Line} */ { points }) => points.ys[nearest(points.xs, x)] ?? -Number.MAX_VALUE;
  const fromTheTop = [...lines].sort((a, b) => heightOf(b) - heightOf(a));
  const index = fromTheTop.findIndex((line) => line.key === key);
  if (index === -1) return fromTheTop[0].key;
  return fromTheTop[clamp(index + direction, [0, lines.length - 1])].key;
}

// The tooltip.

const POINTER_GAP_PIXELS = 14;

/**
 * @param {string} label
 * @param {string} value
 * @param {Node} [swatch]
 */
export function tipRow(label, value, swatch) {
  return element("div", {}, element("span", {}, swatch, label), element("b", {}, value));
}

export class Tip {
  #box = element("div", { className: "tip", hidden: true });

  /** @param {HTMLElement} plot */
  constructor(plot) {
    this.plot = plot;
    plot.append(this.#box);
  }

  /**
   * Shows rows beside a place in the plot: on its right, if they fit there.
   * @param {Node[]} rows
   * @param {number} x
   * @param {number} y
   */
  show(rows, x, y) {
    const box = this.#box;
    box.replaceChildren(...rows);
    box.hidden = false;
    let left = x + POINTER_GAP_PIXELS;
    if (left + box.offsetWidth > this.plot.clientWidth) left = x - POINTER_GAP_PIXELS - box.offsetWidth;
    const top = Math.min(y, this.plot.clientHeight - box.offsetHeight);
    box.style.left = `${Math.max(0, left)}px`;
    box.style.top = `${Math.max(0, top)}px`;
  }

  hide() {
    this.#box.hidden = true;
  }
}

// A swatch is the small sample of a line that stands beside its name.

/** @type {Record<string, string>} */
const SHAPE_PATHS = {
  circle: "M8 5a3 3 0 106 0 3 3 0 10-6 0",
  square: "M8 2h6v6H8z",
  diamond: "M11 1l4 4-4 4-4-4z",
  cross: "M10 1h2v3h3v2h-3v3h-2V6H7V4h3z",
};

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** @param {{look: Look, style?: Style}} line */
export function swatch({ look, style }) {
  const hasDots = style === "dots";
  const stroke = {
    stroke: look.colour,
    "stroke-width": hasDots ? "1.2" : "2",
    "stroke-dasharray": look.dash.join(" "),
  };
  const image = svgElement("svg", { class: "swatch", viewBox: "0 0 22 10", "aria-hidden": "true" });
  image.append(svgElement("path", { d: "M0 5h22", ...stroke }));
  if (hasDots) image.append(svgElement("path", { d: SHAPE_PATHS[look.shape], fill: look.colour }));
  return image;
}

/**
 * Fills in the legend that the page has laid out, in order.
 * @param {HTMLElement} figure
 * @param {{look: Look, style: Style}[]} lines
 */
export function fillLegend(figure, lines) {
  const places = figure.querySelectorAll("i.swatch");
  for (const [index, place] of places.entries()) place.replaceWith(swatch(lines[index]));
}
