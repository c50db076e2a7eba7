// A write-up's page. Each `chart` block is a chart of one metric of chosen runs.
import { entriesOf, overlayScene } from "../charts/overlay.js";
import { addLoneChart } from "../charts/pointer.js";
import { swatch } from "../charts/readout.js";
import { data, dataOf, listedRuns, loadRuns } from "../core/data.js";
import { element, find, findAll } from "../core/dom.js";
import { defaultWeight } from "../series/averages.js";
import { axisFor, defaultAxisName } from "../series/axes.js";
import { startTables } from "../tables/table.js";

/** @import { ListedRun } from "../core/data.js" */
/** @import { RunTable } from "../tables/table.js" */

/**
 * @typedef {object} Options Those of the block. Its title is in the figure's caption.
 * @property {string} metric
 * @property {string[]} runs Ids, best first.
 * @property {string | null} [x]
 * @property {number | null} [smooth]
 * @property {boolean} [log]
 * @property {string | null} [xlabel]
 * @property {string | null} [ylabel]
 */

const Y_TITLE_PIXELS = 16;

/**
 * Seeds become one line, unless all the runs are seeds of one setting: whoever names those wants to tell them apart.
 * @param {ListedRun[]} runs
 */
function entriesFor(runs) {
  const bySetting = entriesOf(runs, { averagesSeeds: true, isNumbered: false });
  if (bySetting.length > 1) return bySetting;
  return entriesOf(runs, { averagesSeeds: false, isNumbered: false });
}

/** @param {HTMLElement} figure */
async function addLiveChart(figure) {
  /** @type {Options} */
  const options = JSON.parse(figure.dataset.chart ?? "");
  const listed = listedRuns(options.runs).filter((run) => run !== undefined);
  await loadRuns(listed);

  const { metric } = options;
  const runs = dataOf(listed);
  const series = runs.flatMap((run) => run.series.get(metric) ?? []);
  const entries = entriesFor(listed);
  const named = entries.slice(0, data.styles.comparedLooks.length);
  const keys = named.map(({ look, label }) => {
    return element("span", { className: "key" }, swatch({ look, style: series[0]?.style }), label);
  });
  if (entries.length > named.length) keys.push(element("span", { className: "key" }, "and others, in grey"));
  find(figure, ".keys", HTMLElement).replaceChildren(...keys);

  const view = {
    axis: axisFor(options.x ?? defaultAxisName(runs), runs),
    smooth: options.smooth ?? defaultWeight(series),
    log: options.log ?? false,
    outliers: false,
  };
  const id = figure.closest(".exhibit")?.id ?? metric;
  const chart = addLoneChart(figure, id, view, (size) => {
    const scene = overlayScene({ entries, metric }, view, size);
    if (scene.curves?.smooth) scene.hint = `Smoothing ${scene.curves.smooth}.`;
    return { ...scene, xTitle: options.xlabel ?? scene.xTitle, yTitle: options.ylabel ?? undefined };
  });
  if (options.ylabel) chart.padding.left += Y_TITLE_PIXELS;
}

/**
 * Scrolls a table sideways if its score, or else its first metric, would be out of sight. The names stay in place.
 * @param {RunTable} table
 */
function scrollToScore({ data: { columns }, headings, section }) {
  const kinds = columns.map(({ kind }) => kind);
  const heading = headings[kinds.indexOf("score")] ?? headings[kinds.indexOf("metric")];
  const box = find(section, ".scroll", HTMLElement);
  const endOf = (/** @type {HTMLElement} */ cell) => cell.offsetLeft + cell.offsetWidth;
  if (!heading || endOf(heading) <= box.clientWidth) return;

  // The names must hide whole columns, since the last digits of a number would read as another number.
  const namesWidth = headings[kinds.indexOf("name")].offsetWidth;
  const first = headings.find((cell) => endOf(heading) - cell.offsetLeft <= box.clientWidth - namesWidth) ?? heading;
  const left = first.offsetLeft - namesWidth;
  box.style.paddingRight = `${Math.max(0, left + box.clientWidth - box.scrollWidth)}px`;
  box.scrollLeft = left;
}

export function startWriteUpPage() {
  for (const table of startTables()) scrollToScore(table);
  for (const figure of findAll(document, "figure[data-chart]", HTMLElement)) addLiveChart(figure);
}
