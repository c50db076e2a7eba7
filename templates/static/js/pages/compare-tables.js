// The compare page's metrics, and its tables of values and hyperparameters.
import { placeText, swatch } from "../charts/readout.js";
import { data, dataOf, groupBy } from "../core/data.js";
import { breakable, element, find } from "../core/dom.js";
import { hasEveryWord, listing, number } from "../core/text.js";
import { mean, standardDeviation } from "../series/averages.js";
import { axisFor, position } from "../series/axes.js";

/** @import { Entry } from "../charts/overlay.js" */
/** @import { ListedRun, Run } from "../core/data.js" */

/**
 * `direction` says whether less or more is better. It is unknown unless every run that logs the metric agrees.
 * @typedef {{key: string, title: string, direction?: string, isMachine?: boolean}} Metric
 */

/**
 * Each run lists its own metrics by importance. A metric takes its best place in any; then the more common leads.
 * Machine readings come last.
 * @param {Run[]} runs
 * @returns {Metric[]}
 */
export function metricsOf(runs) {
  const listings = runs.flatMap((run) => [...run.series.values()].map((series, place) => ({ series, place })));
  const byKey = [...groupBy(listings, ({ series }) => series.key).values()];
  const bestPlace = (/** @type {{place: number}[]} */ group) => Math.min(...group.map(({ place }) => place));
  byKey.sort((a, b) => bestPlace(a) - bestPlace(b) || b.length - a.length);

  const metrics = byKey.map((group) => {
    const { key, title, direction, isMachine } = group[0].series;
    if (isMachine) return { key, title, isMachine };
    if (group.some(({ series }) => series.direction !== direction)) return { key, title };
    return { key, title, direction };
  });
  for (const namesakes of groupBy(metrics, (metric) => metric.title).values()) {
    if (namesakes.length === 1) continue;
    for (const metric of namesakes) metric.title += ` (${metric.key})`;
  }
  return [...metrics.filter(({ isMachine }) => !isMachine), ...metrics.filter(({ isMachine }) => isMachine)];
}

/**
 * The columns of the table of values: the results of runs that have no curves, and then the charted metrics.
 * @param {Run[]} runs
 * @param {Metric[]} charted
 * @returns {Metric[]}
 */
export function valueColumns(runs, charted) {
  const results = runs.filter((run) => run.series.size === 0).flatMap((run) => run.results);
  const columns = new Map(
    results.map(({ key, title, direction }) => [key, { key, title, direction: direction ?? undefined }]),
  );
  return [...columns.values(), ...charted.filter(({ key, isMachine }) => !isMachine && !columns.has(key))];
}

/**
 * The metrics whose title or key has every word of the query.
 * @param {Metric[]} metrics
 * @param {string} query
 */
export function matchingMetrics(metrics, query) {
  return metrics.filter(({ key, title }) => hasEveryWord(`${title} ${key}`, query));
}

// The table of values marks the best run for each metric.

/** @type {Record<string, {sign: string, meaning: string}>} */
const DIRECTIONS = { min: { sign: "↓", meaning: "lower is better" }, max: { sign: "↑", meaning: "higher is better" } };

/**
 * @param {Entry[]} entries
 * @param {Metric[]} charted
 */
export function showValues(entries, charted) {
  const metrics = valueColumns(dataOf(entries.flatMap((entry) => entry.runs)), charted);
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
  find(section, "[data-role=unlike]", HTMLElement).hidden = areComparable(entries);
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
function areComparable(entries) {
  const boards = entries.map((entry) => entry.runs[0].board);
  return boards.length <= 1 || boards.every((board) => board !== null && board === boards[0]);
}

/**
 * The step or epoch of the entry's values. Seeds each have their own.
 * @param {Entry} entry
 */
function placeOfValues(entry) {
  const places = dataOf(entry.runs).map((run) => {
    if (run.series.size === 0) return "end";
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
  return dataOf(entry.runs).flatMap((run) => {
    const measured = run.series.get(metric.key) ?? run.results.find(({ key }) => key === metric.key);
    return measured?.value ?? [];
  });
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

// The chosen runs' hyperparameters, side by side.

const MOST_RUNS_AS_COLUMNS = 6;
const FULL_SHARE = 0.5;
const LONGEST_UNBROKEN = 12; // letters; a longer value may wrap, so that it leaves room for the other columns
const NO_DIFFERENCE = "These runs agree on the settings that they all record. They may differ in others.";

/**
 * A few runs stand side by side; many go down the page.
 * @param {ListedRun[]} runs
 * @param {boolean} showsAll Whether to show also the settings that are the same.
 */
export function showSettings(runs, showsAll) {
  const settingsByRun = runs.map(({ id, plan }) => new Map([...(data.runs.get(id)?.settings ?? []), ...plan]));
  const recorded = settingsByRun.filter((settings) => settings.size > 0);
  const knownKeys = [...new Set(recorded.flatMap((settings) => [...settings.keys()]))];
  let keys = knownKeys;
  if (!showsAll && recorded.length > 1) keys = knownKeys.filter((key) => differs(key, recorded));

  const section = find(document, "#differences", HTMLElement);
  const table = find(section, "table", HTMLTableElement);
  const names = runs.map((run) => run.name);
  if (runs.length > MOST_RUNS_AS_COLUMNS) {
    fillTable(table, "Run", names, keys, (row, column) => settingsByRun[row].get(keys[column]));
  } else {
    fillTable(table, "Setting", keys, names, (row, column) => settingsByRun[column].get(keys[row]));
  }

  const remark = remarkOn(names, settingsByRun, keys);
  const aside = find(section, ".aside", HTMLElement);
  aside.textContent = remark;
  aside.hidden = remark === "";
  section.hidden = runs.length === 0;
  find(section, ".scroll", HTMLElement).hidden = keys.length === 0;
  find(section, ".controls", HTMLElement).hidden = recorded.length < 2;
}

/**
 * Whether the runs differ in a setting. To lack it is to differ, unless the run's record holds few settings at all.
 * @param {string} key
 * @param {Map<string, string>[]} settingsByRun
 */
export function differs(key, settingsByRun) {
  const mostSettings = Math.max(...settingsByRun.map((settings) => settings.size));
  const telling = settingsByRun.filter((settings) => settings.has(key) || settings.size >= FULL_SHARE * mostSettings);
  return new Set(telling.map((settings) => settings.get(key))).size > 1;
}

/**
 * @param {string[]} names
 * @param {Map<string, string>[]} settingsByRun
 * @param {string[]} shownKeys
 */
function remarkOn(names, settingsByRun, shownKeys) {
  const unrecorded = names.filter((_, index) => settingsByRun[index].size === 0);
  if (unrecorded.length === names.length) return "No settings are recorded for these runs.";
  if (unrecorded.length > 0) return `No settings are recorded for ${listing(unrecorded)}.`;
  if (shownKeys.length === 0) return NO_DIFFERENCE;
  const hasDash = settingsByRun.some((settings) => shownKeys.some((key) => !settings.has(key)));
  if (hasDash) return "A dash is a setting that is not recorded.";
  return "";
}

/**
 * @param {HTMLTableElement} table
 * @param {string} corner
 * @param {string[]} rowNames
 * @param {string[]} columnNames
 * @param {(row: number, column: number) => string | undefined} textAt
 */
function fillTable(table, corner, rowNames, columnNames, textAt) {
  const headings = columnNames.map((name) => element("th", { scope: "col" }, ...breakable(name)));
  const head = element("tr", {}, element("th", { scope: "col", className: "name" }, corner), ...headings);
  const body = rowNames.map((name, row) => {
    const cells = columnNames.map((_, column) => {
      const text = textAt(row, column) ?? "–";
      return element("td", { className: text.length > LONGEST_UNBROKEN ? "long" : "" }, ...breakable(text));
    });
    return element("tr", {}, element("th", { scope: "row", className: "name" }, ...breakable(name)), ...cells);
  });
  table.replaceChildren(element("thead", {}, head), element("tbody", {}, ...body));
}
