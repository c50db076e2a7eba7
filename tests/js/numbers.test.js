import assert from "node:assert/strict";
import { test } from "node:test";
import { number, thousands } from "../../templates/static/js/core/text.js";

test("a count has separators", () => {
  assert.equal(thousands(1234567), "1,234,567");
});

test("a measurement has four digits unless told otherwise", () => {
  assert.equal(number(0.41191), "0.4119");
});
