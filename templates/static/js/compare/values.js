// The table of runs and metrics, with the best value of each metric marked.
import { placeText } from "../charts/readout.js";
import { swatch } from "../charts/swatch.js";
import { breakable, element, find } from "../core/element.js";
import { number } from "../core/numbers.js";
import { dataOf } from "../overlay/loading.js";
import { axisFor, position } from "../series/axes.js";
import { mean, standardDeviation } from "../series/seeds.js";

/** @import { Entry } from "../overlay/entries.js" */
/** @import { Metric } from "./metrics.js" */

/** @type {Record<string, {sign: string, meaning: string}>} */
const DIRECTIONS = { min: { sign: "↓", meaning: "lower is better" }, max: { sign: "↑", meaning: "higher is better" } };

/**
 * @param {Entry[]} entries
 * @param {Metric[]} metrics
 */
export function showValues(entries, metrics) {
  const headings = [
    element("th", { scope: "col", className: "name" }, "Run"),
    element("th", { scope: "col" }, "At"),
    ...metrics.map((metric) => metricHeading(entries, metric)),
  ];
  const columns = metrics.map((metric) => columnCells(entries, metric));
  const rows = entries.map((entry, index) => {
    const name = element("th", { scope: "row", className: "name" }, swatch(entry), ...breakable(entry.label));
    const place = element("td", { className: "quiet" }, placeOfValues(entry));
    return element("tr", {}, name, place, ...columns.map((cells) => cells[index]));
  });

  const section = find(document, "#values", HTMLElement);
  const head = element("thead", {}, element("tr", {}, ...headings));
  find(section, "table", HTMLTableElement).replaceChildren(head, element("tbody", {}, ...rows));
  find(section, "[data-role=unlike]", HTMLElement).hidden = areRivals(entries);
  find(section, "[data-role=seeds]", HTMLElement).hidden = entries.every(({ runs }) => runs.length === 1);
  section.hidden = metrics.length === 0;
}

/**
 * @param {Entry[]} entries
 * @param {Metric} metric
 */
function metricHeading(entries, { key, title, direction }) {
  const heading = element("th", { scope: "col", title: key }, title);
  if (direction) {
    const { sign, meaning } = DIRECTIONS[direction];
    heading.append("\u00a0", element("abbr", { title: meaning }, sign));
  }
  const runs = dataOf(entries.flatMap((entry) => entry.runs));
  if (runs.some((run) => run.series.get(key)?.isMean)) heading.append(element("small", {}, "mean"));
  return heading;
}

/**
 * Whether the runs are all on one board. The values of others may have been measured on different data.
 * @param {Entry[]} entries
 */
function areRivals(entries) {
  const boards = entries.map((entry) => entry.runs[0].board);
  return boards.length <= 1 || boards.every((board) => board !== null && board === boards[0]);
}

/**
 * The step or epoch of the entry's values. Seeds each have their own.
 * @param {Entry} entry
 */
function placeOfValues(entry) {
  const places = dataOf(entry.runs).map((run) => {
    return placeText(run.unit, position(run, axisFor(run.unit), run.valuesStep));
  });
  if (new Set(places).size > 1) return "varies";
  return places[0];
}

/**
 * @param {Entry[]} entries
 * @param {Metric} metric
 */
function columnCells(entries, metric) {
  const valuesByEntry = entries.map((entry) => valuesOf(entry, metric));
  const contenders = entries.filter((entry, index) => {
    return valuesByEntry[index].length > 0 && entry.runs.every((run) => run.contends);
  });
  const contendingMeans = contenders.map((entry) => mean(...valuesOf(entry, metric)));
  const best = bestOf(contendingMeans, metric.direction);

  return entries.map((entry, index) => {
    const values = valuesByEntry[index];
    if (values.length === 0) return element("td", { className: "quiet" }, "–");
    const text = number(mean(...values));
    const isBest = best !== undefined && contenders.includes(entry) && text === number(best);
    const cell = element("td", {}, isBest ? element("strong", {}, text) : text);
    if (values.length > 1) cell.append(element("small", {}, `± ${number(standardDeviation(values), 2)}`));
    if (values.length < entry.runs.length) cell.append(element("small", {}, `${values.length} of the seeds`));
    return cell;
  });
}

/**
 * The value of each of the entry's runs that has one.
 * @param {Entry} entry
 * @param {Metric} metric
 */
function valuesOf(entry, metric) {
  return dataOf(entry.runs).flatMap((run) => run.series.get(metric.key)?.value ?? []);
}

/**
 * The best of the values, unless they all read the same or it is unknown which is better.
 * @param {number[]} values
 * @param {string | undefined} direction
 */
function bestOf(values, direction) {
  const texts = new Set(values.map((value) => number(value)));
  if (texts.size < 2 || direction === undefined) return undefined;
  if (direction === "min") return Math.min(...values);
  return Math.max(...values);
}
