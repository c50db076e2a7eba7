import assert from "node:assert/strict";
import { test } from "node:test";
import { defaultWeight, smoothed } from "../../templates/static/js/series/averages.js";

function curve(xs, ys, style = "dots") {
  return { points: { xs, ys }, style, range: [0, 10] };
}

test("evaluations are never smoothed", () => {
  assert.deepEqual(smoothed(curve([1, 2], [9, 1]), 0.9).ys, [9, 1]);
});

test("a thinned curve is smoothed from its means", () => {
  const thinned = { ...curve([1, 2], [9, 1], "noisy"), means: { xs: [1.5], ys: [5] } };
  assert.deepEqual(smoothed(thinned, 0.5), { xs: [1.5], ys: [5] });
});

test("a chart takes the most smoothing that a series asks for, unless one asks for none", () => {
  assert.equal(defaultWeight([{ smooth: 0.4 }, { smooth: 0.9 }, {}]), 0.9);
  assert.equal(defaultWeight([{ smooth: 0.9 }, { smooth: null }]), 0);
});

test("smoothing ends where the run broke, and what follows is drawn as logged", () => {
  const broken = { ...curve([1, 2, 3, 4], [2, 2, 9, null], "noisy"), brokeAt: 3 };
  assert.deepEqual(smoothed(broken, 0.9).ys, [2, 2, 9, null]);
});
