import assert from "node:assert/strict";
import { test } from "node:test";
import { parseQuery } from "../../templates/static/js/tables/query.js";

const FIELDS = ["epochs", "lr", "peak lr", "highest logged lr", "steps"];

/** @param {string} query */
function termsOf(query) {
  const terms = parseQuery(query, (name) => FIELDS.includes(name));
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
