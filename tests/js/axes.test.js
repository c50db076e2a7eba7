import assert from "node:assert/strict";
import { test } from "node:test";
import { axisFor, convertRange, defaultAxisName } from "../../templates/static/js/series/axes.js";
import { zoomWithin } from "../../templates/static/js/series/points.js";

const STEPS = { xs: [0, 1], ys: [0, 1] };

function timed(seconds, name, size) {
  const time = { xs: [0, 100], ys: [0, seconds], unit: { name, size } };
  return { unit: "step", steps: [[50, 100]], axes: { step: STEPS, time } };
}

test("time is shown in the largest unit that any run asks for", () => {
  const axis = axisFor("time", [timed(60, "seconds", 1), timed(36_000, "hours", 3600)]);
  assert.deepEqual([axis.title, axis.unitSize], ["time (hours)", 3600]);
});

test("one run without steps puts all on the epoch axis", () => {
  assert.equal(defaultAxisName([{ unit: "step" }, { unit: "epoch" }]), "epoch");
});

test("a zoom covers the same stretch on another axis, if a run has both", () => {
  const runs = [timed(600, "minutes", 60)];
  assert.deepEqual(convertRange([20, 50], axisFor("step"), axisFor("time", runs), runs), [2, 5]);
  assert.equal(convertRange([20, 50], axisFor("step"), axisFor("tokens"), runs), undefined);
});

test("a zoom is cut to the run, and is none if that leaves nothing or all", () => {
  assert.deepEqual(zoomWithin([-5, 50], [0, 100]), [0, 50]);
  assert.equal(zoomWithin([200, 300], [0, 100]), undefined);
  assert.equal(zoomWithin([-5, 500], [0, 100]), undefined);
});

test("on another axis, a zoom still holds each run's stretch", () => {
  const runs = [timed(600, "minutes", 60), timed(60, "minutes", 60)];
  assert.deepEqual(convertRange([50, 80], axisFor("step"), axisFor("time", runs), runs), [0.5, 8]);
});
