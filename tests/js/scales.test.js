import assert from "node:assert/strict";
import { test } from "node:test";
import { axisFor, curveOf, hasAxis, position } from "../../templates/static/js/series/axes.js";
import { extent, indicesToDraw, interpolate, padded, paddedForLog } from "../../templates/static/js/series/points.js";

function rounded(range) {
  return range.map((end) => Number(end.toPrecision(4)));
}

test("a range gets room on both sides, but stays above zero if its values do", () => {
  assert.deepEqual(rounded(padded([-100, 0])), [-107, 7]);
  assert.deepEqual(rounded(padded([1, 101])), [0, 108]);
});

test("a constant, and no values at all, still get an axis", () => {
  assert.deepEqual(rounded(padded([5, 5])), [4.5, 5.5]);
  assert.deepEqual(padded([0, 0]), [-0.05, 1]);
  assert.deepEqual(padded(extent([null])), [0, 1]);
  assert.deepEqual(paddedForLog([3, 3]), [2, 4.5]);
});

test("a log axis gets the same factor of room on both sides", () => {
  assert.deepEqual(rounded(paddedForLog([1, 100])), [0.7244, 138]);
});

test("nothing is interpolated across a gap", () => {
  const points = { xs: [0, 10, 20], ys: [0, 5, null] };
  assert.deepEqual(
    [4, 10, 15].map((x) => interpolate(points, x)),
    [2, 5, null],
  );
});

test("thinning keeps the ends, the extremes and the start of a gap", () => {
  const points = { xs: [0, 1, 2, 3, 4, 5, 6, 7], ys: [2, 2, 9, null, null, 1, 2, 2] };
  assert.deepEqual(indicesToDraw(points, [0, 7], 1), [0, 2, 3, 5, 7]);
});

test("a run that goes by epoch has no step axis", () => {
  const series = new Map([["loss", { points: { xs: [500_000], ys: [1] } }]]);
  const run = { unit: "epoch", axes: { epoch: { xs: [0, 1_000_000], ys: [0, 1] } }, series };
  assert.equal(hasAxis(run, "step"), false);
  assert.equal(curveOf(run, "loss", axisFor("step")), undefined);
  assert.equal(position(run, axisFor("epoch"), 2_500_000), 2.5);
});
