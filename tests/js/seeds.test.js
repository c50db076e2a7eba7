import assert from "node:assert/strict";
import { test } from "node:test";
import { averaged } from "../../templates/static/js/series/averages.js";

function seed(xs, ys, style = "dots") {
  return { points: { xs, ys }, style, range: [0, 10] };
}

test("smoothing changes the trend, and never the values that are read out", () => {
  const { points, trend } = averaged([seed([1, 2], [8, 2], "noisy"), seed([1, 2], [8, 2], "noisy")], 0.5);
  assert.deepEqual(points.ys, [8, 2]);
  assert.deepEqual(trend.ys, [8, 4]);
});

test("a gap in one seed is a gap in the mean", () => {
  assert.deepEqual(averaged([seed([1, 2], [1, null]), seed([1, 2], [3, 3])], 0).points.ys, [2, null]);
});
