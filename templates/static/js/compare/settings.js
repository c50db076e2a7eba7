// The chosen runs' settings, side by side.
import { listing } from "../charts/remarks.js";
import { data } from "../core/data.js";
import { breakable, element, find } from "../core/element.js";

/** @import { ListedRun } from "../core/data.js" */

const MOST_RUNS_AS_COLUMNS = 6;
const FULL_SHARE = 0.5;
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
    const cells = columnNames.map((_, column) => element("td", {}, textAt(row, column) ?? "–"));
    return element("tr", {}, element("th", { scope: "row", className: "name" }, ...breakable(name)), ...cells);
  });
  table.replaceChildren(element("thead", {}, head), element("tbody", {}, ...body));
}
