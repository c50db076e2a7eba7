import assert from "node:assert/strict";
import { test } from "node:test";
import { differs, matchingMetrics, metricsOf, valueColumns } from "../../templates/static/js/pages/compare-tables.js";

function runOf(...series) {
  return { series: new Map(series.map((facts) => [facts.key, facts])) };
}

function settings(values) {
  return new Map(Object.entries(values));
}

const LOSS = { key: "loss", title: "Training loss", direction: "min" };
const F1 = { key: "eval_f1", title: "F1", direction: "max" };
const WER = { key: "eval_wer", title: "WER", direction: "min" };

test("each run's main metric comes before what they share", () => {
  const keys = metricsOf([runOf(F1, LOSS), runOf(WER, LOSS)]).map(({ key }) => key);
  assert.deepEqual(keys, ["eval_f1", "eval_wer", "loss"]);
});

test("a metric has no direction where runs disagree on it", () => {
  assert.equal(metricsOf([runOf(LOSS), runOf({ ...LOSS, direction: undefined })])[0].direction, undefined);
});

test("metrics with one label are told apart by their keys", () => {
  const titles = metricsOf([runOf(F1), runOf({ ...F1, key: "f1" })]).map(({ title }) => title);
  assert.deepEqual(titles, ["F1 (eval_f1)", "F1 (f1)"]);
});

test("a metric is found by its label or its key", () => {
  assert.deepEqual(matchingMetrics([LOSS, F1, WER], "eval F1"), [F1]);
});

test("a missing setting is a difference only in a full record", () => {
  const full = settings({ lr: "1", batch: "8", seed: "1" });
  assert.equal(differs("rank", [full, settings({ lr: "1", batch: "8", seed: "1", rank: "4" })]), true);
  assert.equal(differs("batch", [full, settings({ lr: "1" })]), false);
});

test("machine readings come after every metric, and get no column of values", () => {
  const runs = [runOf(LOSS, { key: "system/cpu", title: "system/cpu", isMachine: true }), runOf(LOSS, F1, WER)];
  const metrics = metricsOf(runs);
  assert.deepEqual(
    metrics.map(({ key }) => key),
    ["loss", "eval_f1", "eval_wer", "system/cpu"],
  );
  assert.deepEqual(valueColumns(runs, metrics), [LOSS, F1, WER]);
});

test("the results of a run with no curves get columns, which a metric of the same key shares", () => {
  const baseline = {
    ...runOf(),
    results: [
      { ...F1, value: 0.7 },
      { ...WER, value: 0.2 },
    ],
  };
  assert.deepEqual(valueColumns([runOf(LOSS, F1), baseline], [LOSS, F1]), [F1, WER, LOSS]);
});
