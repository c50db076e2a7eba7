// Whether a run matches one term of the filter.
import { USUAL_DIGITS } from "../core/constants.js";
import { rounded } from "../core/numbers.js";

/** @import { Term } from "./query.js" */
/** @import { Row } from "./table-data.js" */
/** @typedef {string | number | boolean} Value */

/**
 * `Learning rate` and `learning-rate` as `learning_rate`.
 * @param {string} name
 */
export function normalName(name) {
  return name.toLowerCase().replace(/[\s_-]+/g, "_");
}

/**
 * A test of runs for the term.
 * @param {Term} term
 * @param {Row[]} allRuns
 * @returns {(run: Row) => boolean}
 */
export function testOf(term, allRuns) {
  if (term.operator) return (run) => meetsCondition(run, term);
  if (!term.isQuoted) return (run) => hasWord(run, term.value);
  const isNamedSo = (/** @type {Row} */ run) => textsOf(run, "name").includes(term.value);
  if (allRuns.some(isNamedSo)) return isNamedSo;
  return (run) => hasWord(run, term.value);
}

/**
 * @param {Row} run
 * @param {string} field
 */
function textsOf(run, field) {
  return run.valuesOf(field).map((value) => String(value).toLowerCase());
}

/**
 * A word may be any part of a name. Elsewhere it must begin a word, or `finished` would find the unfinished.
 * @param {Row} run
 * @param {string} word
 */
function hasWord(run, word) {
  if (run.name.includes(word)) return true;
  const isNumber = !Number.isNaN(Number(word));
  if (isNumber) return run.words.includes(` ${word} `);
  return run.words.includes(` ${word}`);
}

/**
 * A run that has no value for the field meets no condition on it.
 * @param {Row} run
 * @param {Term} condition
 */
function meetsCondition(run, { field, operator, value: wanted }) {
  const values = run.valuesOf(field);
  // Hyperparameter searches put conditions into their runs' names.
  if (values.length === 0) return operator === "=" && run.name.includes(`${field}=${wanted}`);
  if (operator === "=") return values.some((value) => isEqual(value, wanted));
  if (operator === "!=") return !values.some((value) => isEqual(value, wanted));
  return values.some((value) => compares(asNumber(value), operator, Number(wanted)));
}

/** @param {Value} value */
function asNumber(value) {
  if (typeof value === "boolean" || value === "") return Number.NaN;
  return Number(value);
}

/**
 * A measurement also equals its first digits, which are what the page shows.
 * @param {Value} value
 * @param {string} wanted
 */
function isEqual(value, wanted) {
  const number = asNumber(value);
  if (Number.isNaN(number)) return normalName(String(value)) === normalName(wanted);
  if (number === Number(wanted)) return true;
  return !Number.isInteger(number) && rounded(number, USUAL_DIGITS) === Number(wanted);
}

/**
 * @param {number} value
 * @param {string} operator
 * @param {number} limit
 */
function compares(value, operator, limit) {
  if (operator === "<") return value < limit;
  if (operator === "<=") return value <= limit;
  if (operator === ">") return value > limit;
  return value >= limit;
}
