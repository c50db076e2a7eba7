import assert from "node:assert/strict";
import { test } from "node:test";
import { parseQuery, readQuery } from "../../templates/static/js/tables/query.js";
import { rowsOf } from "../../templates/static/js/tables/rows.js";

const FIELDS = ["epochs", "lr", "peak lr", "highest logged lr", "steps"];

/** @param {string} query */
function termsOf(query) {
  const terms = parseQuery(query, (name) => (FIELDS.includes(name) ? [1] : []));
  return terms.map(({ field, operator, value }) => `${field}${operator}${value}`);
}

test("a condition may have spaces around its operator", () => {
  assert.deepEqual(termsOf("LR < 1e-4, epochs == 5 bert"), ["lr<1e-4", "epochs=5", "bert"]);
});

test("a field and a number are a condition, as a setting's name writes them", () => {
  assert.deepEqual(termsOf("peak lr 2e-3, epochs 5"), ["peak lr=2e-3", "epochs=5"]);
  assert.deepEqual(termsOf("bert peak lr>1e-5 run 5"), ["bert", "peak lr>1e-5", "run", "5"]);
  assert.deepEqual(termsOf("bert highest logged lr<1e-4"), ["bert", "highest logged lr<1e-4"]);
});

test("quotes keep a name whole, also a phone's and one that is still open", () => {
  assert.deepEqual(termsOf('“lr 2e-3, batch 8” "a=b" "my ru'), ["lr 2e-3, batch 8", "a=b", "my ru"]);
});

test("a condition that is half typed filters nothing", () => {
  assert.deepEqual(termsOf("bert lr<"), ["bert"]);
});

test("a number may be typed as the page shows it", () => {
  assert.deepEqual(termsOf("steps>=10,000"), ["steps>=10000"]);
});

const RUNS = rowsOf({
  ids: ["a", "b", "c"],
  groups: [0, 1, 2],
  words: ["", "", ""],
  fields: [
    { names: ["name", "run"], values: ["run 5", "lr 2e-3, batch 8", "cat"] },
    { names: ["status"], values: ["stopped-early", "finished", "finished"] },
    { names: ["Accuracy"], values: [0.98222, 0.95, 0.012345], isFigure: true },
    { names: ["Rouge L"], values: [41.5, 0.9, 38] },
    { names: ["time"], values: [200.2, 340, 7500] },
    { names: ["batch / accum"], values: ["8 / 16", "16 / 8", null] },
  ],
});

const AS_SHOWN = {
  "status=stopped early": "a",
  "status stopped early": "a",
  "status!=stopped early cat": "c",
  "accuracy>95%": "a",
  "Accuracy ↑ ≥ 95 %": "ab",
  "accuracy=0.982 ± 0.003": "a",
  "accuracy=0.0123": "c",
  "0.9822 run": "a",
  "rouge l>40%": "a",
  "time<6": "ab",
  "time=3 min 20 s": "a",
  "time>2h": "c",
  "batch / accum=8 / 16": "a",
  "name=lr 2e-3, batch 8": "b",
  "run 5": "a",
};

for (const [query, expected] of Object.entries(AS_SHOWN)) {
  test(`typed as the page shows it: ${query}`, () => {
    const { tests } = readQuery(query, RUNS);
    const matching = RUNS.filter((run) => tests.every((passes) => passes(run)));
    assert.equal(matching.map(({ id }) => id).join(""), expected);
  });
}

test("a term that is not understood, or could be misread, gets a hint", () => {
  const hintOn = (query) => readQuery(query, RUNS).hint;
  assert.equal(hintOn("cat accuracy>high"), "“high” is not a number");
  assert.equal(hintOn("status=done"), "“status” is one of: stopped-early, finished");
  assert.equal(hintOn("status>1"), "“status” is not a number, so it takes = or !=");
  assert.equal(hintOn("accuracy"), "“accuracy” needs a condition, with =, < or >");
  assert.match(hintOn("accuracy:1"), /^No run has the word/);
  assert.equal(hintOn("time<6"), "A time without a unit is read as minutes");
  assert.equal(hintOn("accuracy>2"), "");
});
