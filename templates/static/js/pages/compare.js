// The compare page: which runs and metrics are shown. It keeps the charts, the legend and the tables in step.
import { ChartControls } from "../charts/controls.js";
import { BAND_REMARK, entriesOf, onRunsOutOfView, overlayScene } from "../charts/overlay.js";
import { MOST_LISTED } from "../charts/readout.js";
import { data, dataOf, groupBy, listedRuns, loadRuns, loadSearch } from "../core/data.js";
import { element, find } from "../core/dom.js";
import { listing } from "../core/text.js";
import { urlState } from "../core/url.js";
import { Disagreements } from "../examples/disagreements.js";
import { defaultWeight } from "../series/averages.js";
import { readQuery } from "../tables/query.js";
import { isSetting, rowsOf } from "../tables/rows.js";
import { lightLegend, MetricGrid, showLegend } from "./compare-charts.js";
import { matchingMetrics, metricsOf, showSettings, showValues } from "./compare-tables.js";

/** @import { Entry } from "../charts/overlay.js" */
/** @import { ListedRun } from "../core/data.js" */
/** @import { Row } from "../tables/rows.js" */
/** @import { Metric } from "./compare-tables.js" */

const CHARTS_AT_ONCE = 12;

class ComparePage {
  #metric = find(document, "[name=metric]", HTMLSelectElement);
  #search = find(document, "[name=find]", HTMLInputElement);
  #averagesSeeds = find(document, "[name=seeds]", HTMLInputElement);
  #showsAllSettings = find(document, "[name=all]", HTMLInputElement);
  #more = find(document, "#more-metrics", HTMLButtonElement);

  #choice = new Choice();
  #disagreements = new Disagreements();
  #controls = new ChartControls(() => this.#draw());
  #grid = new MetricGrid({
    compose: (metric, isSmall, size) => {
      return overlayScene({ entries: this.#entries, metric, isSmall }, this.#controls.view, size);
    },
    zoom: (range) => this.#controls.zoom(range),
    point: (key) => this.#point(key, this.#entries.length > MOST_LISTED),
    enlarge: (metric) => this.#goTo(metric),
  });
  /** @type {Entry[]} */
  #entries = [];
  /** @type {Metric[]} */
  #metrics = [];
  /** @type {string | undefined} */
  #pointedKey;

  constructor() {
    for (const box of [this.#averagesSeeds, this.#showsAllSettings]) {
      box.checked = urlState.has(box.name);
      box.addEventListener("change", () => {
        urlState.set(box.name, box.checked);
        this.#refresh();
      });
    }
    this.#search.value = urlState.get("find");
    this.#search.addEventListener("input", () => {
      urlState.set("find", this.#search.value);
      this.#choose("");
    });
    this.#metric.addEventListener("change", () => this.#choose(this.#metric.value));
    this.#more.addEventListener("click", () => {
      urlState.set("more", true);
      this.#showMetrics();
    });
    urlState.follow("metric", () => {
      this.#showMetrics();
      this.#grid.focus();
    });
    find(document, "#all-metrics", HTMLElement).addEventListener("click", () => this.#goTo(""));
    find(document, "#clear", HTMLElement).addEventListener("click", () => this.#remove(this.#choice.runs));
    addPicker(this.#choice, () => this.#refresh());
    this.#refresh();
  }

  /** @param {ListedRun[]} runs */
  #remove(runs) {
    this.#choice.remove(runs);
    this.#refresh();
  }

  /**
   * Enlarges a metric, or with "" shows them all. Back undoes a change between the two.
   * @param {string} metric
   */
  #choose(metric) {
    if (Boolean(metric) === urlState.has("metric")) urlState.set("metric", metric);
    else urlState.push("metric", metric);
    this.#showMetrics();
  }

  /**
   * Chooses a metric, and takes the keyboard's focus along.
   * @param {string} metric
   */
  #goTo(metric) {
    this.#choose(metric);
    this.#grid.focus();
  }

  /** Loads the chosen runs, offers what they have, and draws them. */
  async #refresh() {
    await loadRuns(this.#choice.runs);
    const { slots } = this.#choice;
    const loaded = this.#choice.runs.filter(({ id }) => data.runs.has(id));
    const averagesSeeds = this.#averagesSeeds.checked;
    const hasSeeds = entriesOf(slots, { averagesSeeds: true, isNumbered: true }).length < loaded.length;
    this.#averagesSeeds.disabled = !hasSeeds && !averagesSeeds;
    this.#entries = entriesOf(slots, { averagesSeeds, isNumbered: true });

    this.#metrics = metricsOf(dataOf(loaded));
    const options = this.#metrics.map(({ key, title }) => element("option", { value: key }, title));
    this.#metric.replaceChildren(element("option", { value: "" }, "All metrics"), ...options);
    this.#controls.offerAxes(dataOf(loaded));
    this.#disagreements.offer(loaded);
    showSettings(loaded, this.#showsAllSettings.checked);
    this.#showMetrics();
  }

  /** Enlarges the metric in the URL, or else shows those that match the search. */
  #showMetrics() {
    const enlarged = this.#metrics.find(({ key }) => key === urlState.get("metric"));
    const matching = matchingMetrics(this.#metrics, this.#search.value);
    let shown = matching.slice(0, CHARTS_AT_ONCE);
    if (urlState.has("more")) shown = matching;

    if (enlarged) this.#grid.showEnlarged(enlarged);
    else this.#grid.showSmall(shown);
    find(document, ".comparison", HTMLElement).classList.toggle("enlarged", enlarged !== undefined);
    this.#metric.value = enlarged?.key ?? "";
    this.#more.hidden = enlarged !== undefined || shown.length === matching.length;
    this.#more.textContent = `Show all ${matching.length} metrics`;
    this.#controls.bar.classList.toggle("idle", this.#metrics.length === 0);
    this.#notify(enlarged, matching);

    this.#offerSmoothing(enlarged ? [enlarged] : shown);
    showValues(this.#entries, enlarged ? [...new Set([enlarged, ...shown])] : shown);
    this.#draw();
  }

  /**
   * The first of the metrics that is noisy decides how much all are smoothed.
   * @param {Metric[]} metrics
   */
  #offerSmoothing(metrics) {
    const runs = dataOf(this.#choice.runs);
    const series = metrics.flatMap(({ key }) => runs.flatMap((run) => run.series.get(key) ?? []));
    const leadingKey = series.find(({ style }) => style === "noisy")?.key;
    this.#controls.offerSmoothing(defaultWeight(series.filter(({ key }) => key === leadingKey)), series);
  }

  /**
   * Says what the URL asks for and the page can't show.
   * @param {Metric | undefined} enlarged
   * @param {Metric[]} matching
   */
  #notify(enlarged, matching) {
    const { runs, unknownIds } = this.#choice;
    const failed = runs.filter(({ id }) => !data.runs.has(id)).map(({ name }) => name);
    const sentences = [];
    if (unknownIds.length > 0) sentences.push(`Named in the link, but not on this site: ${listing(unknownIds)}.`);
    if (failed.length > 0) sentences.push(`The data of ${listing(failed)} could not be loaded.`);
    if (runs.length === 0) sentences.push("Add runs to compare them.");
    else if (this.#metrics.length === 0) sentences.push("These runs logged no curves.");
    else if (urlState.get("metric") && !enlarged)
      sentences.push(`None of these runs logged ${urlState.get("metric")}.`);
    else if (matching.length === 0 && !enlarged) sentences.push("No metric matches.");
    const notice = find(document, "#notice", HTMLElement);
    notice.textContent = sentences.join(" ");
    notice.hidden = sentences.length === 0;
  }

  #draw() {
    showLegend(this.#entries, this.#metric.value, this.#controls.view, {
      remove: (runs) => this.#remove(runs),
      point: (key) => this.#point(key, true),
    });
    this.#grid.update();

    const remarks = onRunsOutOfView(this.#choice.runs, this.#controls.view);
    if (this.#entries.some(({ runs }) => runs.length > 1)) remarks.push(BAND_REMARK);
    const withoutCurves = this.#choice.runs.filter(({ id }) => data.runs.get(id)?.series.size === 0);
    if (withoutCurves.length > 0 && this.#metrics.length > 0) {
      remarks.push(`No curves were logged by ${listing(withoutCurves.map(({ name }) => name))}.`);
    }
    find(document, "#grid-remark", HTMLElement).textContent = remarks.join(" ");
  }

  /**
   * Lights an entry's row in the legend, and maybe its curves.
   * @param {string | undefined} key
   * @param {boolean} dimsOtherCurves
   */
  #point(key, dimsOtherCurves) {
    if (key === this.#pointedKey) return;
    this.#pointedKey = key;
    this.#grid.light(dimsOtherCurves ? key : undefined);
    lightLegend(key);
  }
}

export function startComparePage() {
  new ComparePage();
}

// The chosen runs, which are kept in the URL.

const SETTINGS_AT_FIRST = 4;
const EMPTY_SLOT = "-";

/** The best run of each of the first board's best settings. */
function leaders() {
  const firstBoard = data.catalogue.filter((run) => run.board === data.catalogue[0].board);
  const settings = groupBy(firstBoard, (run) => run.seeds?.key ?? run.id);
  return [...settings.values()].slice(0, SETTINGS_AT_FIRST).map((runs) => runs[0]);
}

class Choice {
  /** @type {(ListedRun | undefined)[]} A removed run leaves its slot empty, so that the others keep their colours. */
  slots = urlState.has("run") ? listedRuns(urlState.all("run")) : leaders();
  /** The ids in the link that no run of the site has. */
  unknownIds = urlState.all("run").filter((id, index) => id !== EMPTY_SLOT && !this.slots[index]);

  get runs() {
    return this.slots.filter((run) => run !== undefined);
  }

  /** @param {ListedRun[]} runs */
  add(runs) {
    for (const run of runs) {
      if (this.slots.includes(run)) continue;
      const emptySlot = this.slots.indexOf(undefined);
      if (emptySlot === -1) this.slots.push(run);
      else this.slots[emptySlot] = run;
    }
    this.#remember();
  }

  /** @param {ListedRun[]} runs */
  remove(runs) {
    this.slots = this.slots.map((run) => (run && runs.includes(run) ? undefined : run));
    this.#remember();
  }

  #remember() {
    this.unknownIds = [];
    while (this.slots.length > 0 && this.slots.at(-1) === undefined) this.slots.pop();
    const ids = this.slots.map((run) => run?.id ?? EMPTY_SLOT);
    // A URL without any run would bring the leaders back.
    urlState.set("run", ids.length > 0 ? ids : EMPTY_SLOT);
  }
}

// The menu in which runs are found and ticked.

const MOST_CHOICES = 100;

/** The runs as the index's filter knows them. Here, the words of a board's title find its runs too. */
async function loadSearchedRows() {
  await loadSearch();
  const rows = data.search.flatMap(rowsOf).filter((row) => !isSetting(row));
  const listed = listedRuns(rows.map((row) => row.id ?? ""));
  for (const [index, row] of rows.entries()) row.words += `${listed[index]?.board ?? ""} `.toLowerCase();
  return rows;
}

/**
 * The first runs that match a query of the index's filter, and any hint on the query.
 * @param {string} query
 * @param {Row[]} rows
 */
function matchingRuns(query, rows) {
  const { tests, hint } = readQuery(query, rows);
  const ids = new Set(rows.filter((row) => tests.every((test) => test(row))).map((row) => row.id));
  const matching = data.catalogue.filter(({ id }) => tests.length === 0 || ids.has(id));
  return { runs: matching.slice(0, MOST_CHOICES), hint };
}

/**
 * @param {Choice} choice
 * @param {() => void} onChange
 */
function addPicker(choice, onChange) {
  const menu = find(document, "#picker", HTMLDetailsElement);
  const search = find(menu, "input", HTMLInputElement);
  const addAll = find(menu, "button", HTMLButtonElement);
  const list = find(menu, "[data-role=choices]", HTMLElement);
  const remark = find(menu, "output", HTMLOutputElement);
  /** @type {Promise<Row[]> | undefined} */
  let searchedRows;

  async function findMatches() {
    searchedRows ??= loadSearchedRows();
    const rows = await searchedRows;
    return matchingRuns(search.value, rows);
  }

  /** @param {ListedRun} run */
  function tickBox(run) {
    const box = element("input", { type: "checkbox", checked: choice.slots.includes(run) });
    box.addEventListener("change", () => {
      if (box.checked) choice.add([run]);
      else choice.remove([run]);
      onChange();
    });
    return element("label", {}, box, run.name);
  }

  async function showMatches() {
    const { runs, hint } = await findMatches();
    remark.value = hint;
    list.replaceChildren(...runs.map(tickBox));
    addAll.disabled = runs.length === 0;
    addAll.textContent = addAll.disabled ? "No run matches" : `Add these ${runs.length}`;
  }

  search.addEventListener("input", showMatches);
  menu.addEventListener("toggle", async () => {
    await showMatches();
    if (menu.open) menu.lastElementChild?.scrollIntoView({ block: "nearest" });
  });
  addAll.addEventListener("click", async () => {
    choice.add((await findMatches()).runs);
    onChange();
    showMatches();
  });
}
