// The compare page's charts: a small one for each metric, and one that is enlarged. They share their pointer.
import { Chart } from "../charts/chart.js";
import { lineOf } from "../charts/overlay.js";
import { CurvePointer } from "../charts/pointer.js";
import { placeText, swatch, valueText } from "../charts/readout.js";
import { dataOf } from "../core/data.js";
import { breakable, element, find } from "../core/dom.js";
import { AXES } from "../series/axes.js";
import { lastX } from "../series/points.js";

/** @import { Entry } from "../charts/overlay.js" */
/** @import { Range, Scene, Size, View } from "../charts/types.js" */
/** @import { Metric } from "./compare-tables.js" */

/**
 * @typedef {object} Actions
 * @property {(metric: string, isSmall: boolean, size: Size) => Scene} compose
 * @property {(range: Range | undefined) => void} zoom
 * @property {(key: string | undefined) => void} point
 * @property {(metric: string) => void} enlarge
 */

export class MetricGrid {
  #grid = find(document, "#grid", HTMLElement);
  #blankFigure = find(document, "#small-chart", HTMLTemplateElement).content;
  /** @type {Map<string, CurvePointer>} The small charts, by metric. Each is made when it is first shown. */
  #smallCharts = new Map();
  /** @type {CurvePointer[]} */
  #shown = [];
  #enlargedMetric = "";
  /** @type {number | undefined} How far the page was scrolled when the small charts were last on show. */
  #gridScroll;

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    const figure = find(document, ".overlay", HTMLElement);
    const chart = new Chart(figure, "curves", (size) => actions.compose(this.#enlargedMetric, false, size));
    this.enlarged = new CurvePointer(chart, { zoom: actions.zoom, point: (key, x) => this.#point(key, x) });
  }

  /** @param {Metric[]} metrics */
  showSmall(metrics) {
    this.#shown = metrics.map((metric) => this.#smallChart(metric.key));
    for (const [index, metric] of metrics.entries()) entitle(this.#shown[index].chart, metric);
    this.enlarged.chart.figure.hidden = true;
    this.#grid.replaceChildren(...this.#shown.map(({ chart }) => chart.figure));
  }

  /** @param {Metric} metric */
  showEnlarged(metric) {
    if (this.#grid.hasChildNodes()) this.#gridScroll = scrollY;
    this.#enlargedMetric = metric.key;
    this.#shown = [this.enlarged];
    entitle(this.enlarged.chart, metric);
    this.enlarged.chart.figure.hidden = false;
    this.#grid.replaceChildren();
  }

  /** Gives the focus to the enlarged chart or, back among the small charts, returns to where the reader left them. */
  focus() {
    const isEnlarged = this.#shown.includes(this.enlarged);
    if (!isEnlarged && this.#gridScroll !== undefined) scrollTo(0, this.#gridScroll);
    const left = this.#shown.find((pointer) => pointer === this.#smallCharts.get(this.#enlargedMetric));
    (left ?? this.#shown[0])?.chart.plot.focus();
  }

  update() {
    for (const { chart } of this.#shown) chart.update();
  }

  /**
   * Lights the curve with this key in every chart.
   * @param {string | undefined} key
   */
  light(key) {
    for (const { chart } of this.#shown) chart.light(key);
  }

  /** @param {string} metric */
  #smallChart(metric) {
    const known = this.#smallCharts.get(metric);
    if (known) return known;

    const figure = find(document.importNode(this.#blankFigure, true), "figure", HTMLElement);
    const open = () => this.actions.enlarge(metric);
    const title = find(figure, "figcaption b", HTMLElement);
    const button = element("button", { type: "button", title: `Enlarge ${metric}`, onclick: open });
    title.replaceWith(button);
    button.append(title);

    const chart = new Chart(figure, "curves", (size, isToSave) => this.actions.compose(metric, !isToSave, size));
    const pointer = new CurvePointer(chart, { zoom: this.actions.zoom, point: (key, x) => this.#point(key, x), open });
    this.#smallCharts.set(metric, pointer);
    return pointer;
  }

  /**
   * @param {string | undefined} key
   * @param {number | undefined} x
   */
  #point(key, x) {
    for (const pointer of this.#shown) pointer.markAt(x);
    this.actions.point(key);
  }
}

/**
 * @param {Chart} chart
 * @param {Metric} metric
 */
function entitle(chart, { title }) {
  find(chart.figure, "figcaption b", HTMLElement).textContent = title;
  find(chart.figure, ".described", HTMLElement).textContent =
    `${title} of the chosen runs. The table below has values.`;
  chart.describe();
}

// The legend is a table with a row for each entry.

/** @typedef {{remove: (runs: Entry["runs"]) => void, point: (key: string | undefined) => void}} LegendActions */

function legendBody() {
  return find(document, "#legend tbody", HTMLTableSectionElement);
}

/**
 * @param {Entry[]} entries
 * @param {string} metric The one that is enlarged, or "".
 * @param {View} view
 * @param {LegendActions} actions
 */
export function showLegend(entries, metric, view, actions) {
  const rows = entries.map((entry) => legendRow(entry, lastValueCell(entry, metric, view), actions));
  legendBody().replaceChildren(...rows);
}

/** @param {string | undefined} key */
export function lightLegend(key) {
  for (const row of legendBody().rows) row.classList.toggle("lit", row.dataset.key === key);
}

/**
 * @param {Entry} entry
 * @param {HTMLElement} lastValue
 * @param {LegendActions} actions
 */
function legendRow(entry, lastValue, { remove, point }) {
  const sample = swatch({ look: entry.look, style: entry.look.dotSize === 0 ? "exact" : "dots" });
  const heading = element("th", { scope: "row", className: "name" }, sample, ...nameAndFacts(entry));
  const onclick = () => remove(entry.runs);
  const button = element("button", { type: "button", ariaLabel: `Remove ${entry.name}`, onclick }, "×");
  lastValue.classList.add("last");
  const row = element("tr", {}, heading, lastValue, element("td", {}, button));
  row.dataset.key = entry.key;
  for (const type of ["pointerenter", "focusin"]) row.addEventListener(type, () => point(entry.key));
  for (const type of ["pointerleave", "focusout"]) row.addEventListener(type, () => point(undefined));
  return row;
}

/**
 * A single run's name links to its page, and has its score and any unusual status below it.
 * @param {Entry} entry
 */
function nameAndFacts({ runs, label }) {
  if (runs.length > 1) return breakable(label.replace(/ seeds\)$/, "\u00a0seeds)"));
  const [run] = runs;
  const link = element("a", { href: `runs/${run.id}/index.html` }, ...breakable(label));
  const facts = [];
  if (run.score) facts.push(`score: ${run.score}`);
  if (run.status !== "finished" && run.status !== "unknown") facts.push(run.status.replace("-", " "));
  if (facts.length === 0) return [link];
  return [link, element("small", {}, facts.join(", "))];
}

/**
 * The last logged value with its place, since runs may end far apart; or why there is none.
 * @param {Entry} entry
 * @param {string} metric
 * @param {View} view
 */
function lastValueCell(entry, metric, view) {
  const isLogged = dataOf(entry.runs).some((run) => run.series.has(metric));
  if (!isLogged) return element("td", { className: "quiet" }, "not logged");
  const line = lineOf(entry, metric, view);
  if (!line) return element("td", { className: "quiet" }, `no ${AXES[view.axis.name].record}`);
  const { points } = line;
  const place = element("small", {}, placeText(view.axis.title, lastX(points)));
  return element("td", {}, valueText(points.ys[points.ys.length - 1]), place);
}
