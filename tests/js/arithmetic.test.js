// The cases that tests/test_arithmetic.py puts to the Python code too.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { number } from "../../templates/static/js/core/text.js";
import { averaged, movingAverage, standardDeviation } from "../../templates/static/js/series/averages.js";

const CASES = JSON.parse(readFileSync(new URL("../data/arithmetic.json", import.meta.url), "utf-8"));

function assertClose(actual, expected) {
  const shortened = (values) => values.map((value) => value?.toPrecision(12));
  assert.deepEqual(shortened(actual), shortened(expected));
}

for (const [value, digits, text] of CASES.numbers) {
  test(`${value} in ${digits} digits is ${text}`, () => assert.equal(number(Number(value), digits), text));
}

for (const [values, deviation] of CASES.deviations) {
  test(`the deviation of ${values} is ${deviation}`, () => assertClose([standardDeviation(values)], [deviation]));
}

for (const { case: name, values, weight, range, smoothed } of CASES.smoothing) {
  test(name, () => assertClose(movingAverage(values, weight, range), smoothed));
}

for (const { case: name, seeds, rows, lastFullStep } of CASES.seeds) {
  test(name, () => {
    const curves = seeds.map(([xs, ys]) => ({ points: { xs, ys }, style: "dots", range: [0, 10] }));
    const { points, band, fullUntil } = averaged(curves, 0);
    const allRows = points.xs.map((x, index) => [x, points.ys[index], band.lows[index], band.highs[index]]);
    assertClose(allRows.filter(([, mean]) => mean !== null).flat(), rows.flat());
    assert.equal(fullUntil ?? null, lastFullStep);
  });
}
