import assert from "node:assert/strict";
import { test } from "node:test";
import { disagreements, sharedOrder } from "../../templates/static/js/examples/data.js";

function order(by, digest, isWeak = false, byte = 0) {
  return { by, digest, isWeak, bits: btoa(String.fromCharCode(byte)) };
}

function set(orders, more = {}) {
  return { metric: "accuracy", hasClasses: true, isGraded: false, count: 3, examples: [], orders, ...more };
}

function example(position, output, score) {
  return { label: "cat", output, score, positions: [position] };
}

test("row numbers pair no runs whose inputs differ", () => {
  const rowByRow = order("row", "same", true);
  assert.deepEqual(sharedOrder(set([order("content", "a"), rowByRow]), set([rowByRow])), [1, 0]);
  assert.equal(sharedOrder(set([order("content", "a"), rowByRow]), set([order("content", "b"), rowByRow])), undefined);
});

test("outside its sample, a run's right class is known and its wrong one is not", () => {
  const first = set([order("id", "a", false, 0b0100_0000)], { examples: [example(0, "dog", 0), example(1, "cat", 1)] });
  const second = set([order("id", "a", false, 0b1010_0000)]);
  const { found, changedCount } = disagreements([first, second], [0, 0]);
  const outputs = found.map(({ answers }) => answers.map(({ output }) => output));
  assert.equal(changedCount, 3);
  assert.deepEqual(outputs.flat(), ["dog", "cat", "cat", undefined]);
});

test("graded scores are compared only where both samples have the example", () => {
  const graded = (examples) => set([order("id", "a")], { hasClasses: false, isGraded: true, examples });
  const sets = [graded([example(0, "x", 0.5), example(1, "y", 0.2)]), graded([example(1, "z", 0.7)])];
  const { found, changedCount } = disagreements(sets, [0, 0]);
  assert.equal(changedCount, undefined);
  assert.deepEqual(
    found.map(({ answers }) => answers.map(({ score }) => score)),
    [[0.2, 0.7]],
  );
});
