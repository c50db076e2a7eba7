// The x axes that a run can be drawn on.
import { extent, interpolate } from "./points.js";

/** @import { Axis, Curve, Points, Range } from "../charts/types.js" */
/** @import { Run } from "../core/data.js" */

/**
 * By name, in the order in which they are offered. `record` is what a run must have logged to be drawn on one.
 * @type {Record<string, {choice: string, title: string, record: string}>}
 */
export const AXES = {
  step: { choice: "step", title: "step", record: "steps" },
  epoch: { choice: "epoch", title: "epoch", record: "epochs" },
  tokens: { choice: "tokens", title: "tokens", record: "token counts" },
  time: { choice: "time", title: "time", record: "wall times" },
  share: { choice: "share of training", title: "% of planned training", record: "planned length" },
};

/**
 * The axis with this name. Time is in the largest unit that any of the runs asks for.
 * @param {string} name
 * @param {Run[]} runs
 * @returns {Axis}
 */
export function axisFor(name, runs = []) {
  const { title } = AXES[name];
  const units = runs.flatMap((run) => run.axes[name]?.unit ?? []);
  if (units.length === 0) return { name, title, unitSize: 1 };
  const [largest] = units.sort((a, b) => b.size - a.size);
  return { name, title: `${title} (${largest.name})`, unitSize: largest.size };
}

/**
 * The name of the axis to begin with: steps, unless a run was logged by epoch.
 * @param {Run[]} runs
 */
export function defaultAxisName(runs) {
  if (runs.some((run) => run.unit === "epoch")) return "epoch";
  return "step";
}

/**
 * @param {Run} run
 * @param {string} name
 */
export function hasAxis(run, name) {
  return Object.hasOwn(run.axes, name);
}

/**
 * Where a step is on an axis that the run has.
 * @param {Run} run
 * @param {Axis} axis
 * @param {number} step
 */
export function position(run, axis, step) {
  return Math.max(0, Number(interpolate(run.axes[axis.name], step))) / axis.unitSize;
}

/**
 * The last step at which the run logged anything.
 * @param {Run} run
 */
export function lastLoggedStep(run) {
  return Math.max(0, ...run.steps.map((steps) => steps[steps.length - 1]));
}

/**
 * Where the longest of the runs ends on an axis.
 * @param {Run[]} runs
 * @param {Axis} axis
 */
export function endOf(runs, axis) {
  const onAxis = runs.filter((run) => hasAxis(run, axis.name));
  return Math.max(0, ...onAxis.map((run) => position(run, axis, lastLoggedStep(run))));
}

/**
 * The same stretch of training on another axis, with what each run showed of it. Undefined if no run has both.
 * @param {Range} range
 * @param {Axis} from
 * @param {Axis} to
 * @param {Run[]} runs
 * @returns {Range | undefined}
 */
export function convertRange(range, from, to, runs) {
  if (from.title === to.title) return range;
  const withBoth = runs.filter((run) => hasAxis(run, from.name) && hasAxis(run, to.name));
  const inView = withBoth.filter((run) => endOf([run], from) >= range[0]);
  if (inView.length === 0) return undefined;
  const ends = inView.flatMap((run) => {
    const { xs: steps, ys: places } = run.axes[from.name];
    return range.map((x) => {
      const step = Number(interpolate({ xs: places, ys: steps }, x * from.unitSize));
      return position(run, to, Math.min(step, lastLoggedStep(run)));
    });
  });
  return extent(ends);
}

/**
 * One of the run's series on an axis, or undefined if it lacks either.
 * @param {Run} run
 * @param {string} key
 * @param {Axis} axis
 * @returns {Curve | undefined}
 */
export function curveOf(run, key, axis) {
  const series = run.series.get(key);
  if (!series || !hasAxis(run, axis.name)) return undefined;

  /** @param {Points} points */
  function onAxis({ xs, ys }) {
    if (axis.name === "step") return { xs, ys };
    return { xs: xs.map((step) => position(run, axis, step)), ys };
  }

  const { style, range, logged, remark, points, means } = series;
  /** @type {Curve} */
  const curve = { style, range, logged, remark, points: onAxis(points), origin: { run, steps: points.xs } };
  if (means) curve.means = onAxis(means);
  if (run.divergenceStep !== null) curve.brokeAt = position(run, axis, run.divergenceStep);
  return curve;
}
