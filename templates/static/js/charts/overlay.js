// One metric of several runs in one chart, for the compare page and for write-ups.

import { data, dataOf, groupBy } from "../core/data.js";
import { listing } from "../core/text.js";
import { averaged } from "../series/averages.js";
import { AXES, curveOf, endOf, hasAxis, position } from "../series/axes.js";
import { curveScene } from "./scene.js";

/** @import { Axis, Line, Look, Mark, Size, View } from "./types.js" */
/** @import { ListedRun } from "../core/data.js" */

export const BAND_REMARK = "A line with a band is the mean of its seeds. The band spans the lowest and the highest.";
const MARK_LETTERS = "abcdef"; // numbers belong to the runs

/**
 * @param {{entries: Entry[], metric: string, isSmall?: boolean}} overlay A small chart has room for lines only.
 * @param {View} view
 * @param {Size} size
 */
export function overlayScene({ entries, metric, isSmall = false }, view, size) {
  const runs = entries.flatMap((entry) => entry.runs);
  const logging = runs.filter(({ id }) => data.runs.get(id)?.series.has(metric));
  const lines = entries.flatMap((entry) => lineOf(entry, metric, view) ?? []);
  const { marks, sentences } = markedFindings(isSmall ? [] : logging, view.axis);
  const scene = curveScene({ lines, marks, endX: endOf(dataOf(runs), view.axis), isSmall }, view, size);
  if (isSmall) return scene;

  scene.remarks.push(...onRunsOutOfView(logging, view));
  if (lines.some((line) => line.band)) scene.remarks.push(BAND_REMARK);
  scene.remarks.push(...sentences);
  return scene;
}

/**
 * Sentences on the runs that can't be drawn on the view's axis, and on those that end before its zoom.
 * @param {ListedRun[]} runs
 * @param {View} view
 */
export function onRunsOutOfView(runs, { axis, zoom }) {
  const offAxis = [];
  const ended = [];
  for (const { id, name } of runs) {
    const run = data.runs.get(id);
    if (!run || run.series.size === 0) continue;
    if (!hasAxis(run, axis.name)) offAxis.push(name);
    else if (zoom && endOf([run], axis) < zoom[0]) ended.push(name);
  }
  const sentences = [];
  if (offAxis.length > 0) sentences.push(`Left out, for lack of ${AXES[axis.name].record}: ${listing(offAxis)}.`);
  if (ended.length > 0) sentences.push(`Ended before this range: ${listing(ended)}.`);
  return sentences;
}

/**
 * A mark where each error and warning begins, and the sentences that spell them out. Of many, errors are kept.
 * @param {ListedRun[]} runs
 * @param {Axis} axis
 */
function markedFindings(runs, axis) {
  const found = [...findingsOf(runs, "error", axis), ...findingsOf(runs, "warning", axis)];
  /** @type {Mark[]} */
  const marks = [];
  const sentences = [];
  const leftToRight = found.slice(0, MARK_LETTERS.length).sort((a, b) => (a.x ?? 0) - (b.x ?? 0));
  for (const { level, x, sentence } of leftToRight) {
    if (x === undefined) {
      sentences.push(sentence);
      continue;
    }
    const letter = MARK_LETTERS[marks.length];
    marks.push({ kind: level, text: letter, x, x2: x }); // a shaded stretch would seem to concern every run
    sentences.push(`(${letter}) ${sentence}`);
  }
  const unmarked = found.length - MARK_LETTERS.length;
  if (unmarked > 0) sentences.push(`The runs’ own pages have ${unmarked} more.`);
  return { marks, sentences };
}

/**
 * The runs' findings of one level. One about a whole run has no x.
 * @param {ListedRun[]} runs
 * @param {string} level
 * @param {Axis} axis
 */
function findingsOf(runs, level, axis) {
  const found = [];
  for (const { id, name } of runs) {
    const run = data.runs.get(id);
    if (!run || !hasAxis(run, axis.name)) continue;
    for (const { steps, gist } of run.findings.filter((finding) => finding.level === level)) {
      found.push({ level, x: steps && position(run, axis, steps[0]), sentence: `${name}: ${gist}.` });
    }
  }
  return found;
}

// An entry of the legend is one run, or a group's seeds.

/**
 * A run, or the seeds of one setting. `label` is for a legend, and `tag` for the end of its line.
 * @typedef {{key: string, runs: ListedRun[], name: string, label: string, tag?: string, look: Look}} Entry
 */

const MOST_DOTTED = 12;

/**
 * The entries of those runs that have loaded. An empty slot keeps its number and its look from the others.
 * @param {(ListedRun | undefined)[]} slots
 * @param {{averagesSeeds: boolean, isNumbered: boolean}} options
 * @returns {Entry[]}
 */
export function entriesOf(slots, { averagesSeeds, isNumbered }) {
  const loaded = slots.filter((run) => run !== undefined).filter((run) => data.runs.has(run.id));
  const groups = groupBy(loaded, (run) => (averagesSeeds && run.seeds ? `seeds:${run.seeds.key}` : run.id));
  return [...groups].map(([key, runs], groupIndex) => {
    const index = averagesSeeds ? groupIndex : slots.indexOf(runs[0]);
    let { name } = runs[0];
    if (runs.length > 1) name = `${runs[0].seeds?.name} (${runs.length} seeds)`;
    const look = data.styles.comparedLooks[index] ?? data.styles.crowdLook;
    /** @type {Entry} */
    const entry = { key, runs, name, label: name, look };
    if (isNumbered) entry.label = `${index + 1}.\u00a0${name}`;
    if (groups.size > MOST_DOTTED) entry.look = { ...look, dotSize: 0 };
    else if (isNumbered) entry.tag = String(index + 1);
    return entry;
  });
}

/**
 * The entry's line, or undefined if it didn't log the metric or doesn't know the axis.
 * @param {Entry} entry
 * @param {string} metric
 * @param {View} view
 * @returns {Line | undefined}
 */
export function lineOf({ key, runs, name, label, tag, look }, metric, view) {
  const curves = dataOf(runs).flatMap((run) => curveOf(run, metric, view.axis) ?? []);
  if (curves.length === 0) return undefined;
  const line = { ...averaged(curves, view.smooth), key, name, label, tag, look };
  if (line.remark) line.remark = `${name}: ${line.remark}`;
  return line;
}
