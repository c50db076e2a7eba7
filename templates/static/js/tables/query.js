// The filter's query: conditions such as `lr<1e-4`, quoted names, and plain words.
import { USUAL_DIGITS } from "../core/constants.js";
import { rounded } from "../core/text.js";

/** @import { Row } from "./rows.js" */

/**
 * `field` and `operator` are "" for a plain word or a quoted name.
 * @typedef {object} Term
 * @property {string} field
 * @property {string} operator One of = != < <= > >=
 * @property {string} value In lower case.
 * @property {boolean} isQuoted
 */

// A closing quote may be missing, since the filter is applied as it is typed.
const QUOTED = '"[^"]*"?';
const OPERATOR = "[<>!=]=|[<>=]";
const WORD = '[^\\s,"]+';
const FIELD = '[^\\s,"<>!=]+';
const TERM = new RegExp(
  `(?<field>"[^"]*"|${FIELD})\\s*(?<operator>${OPERATOR})\\s*(?<value>${QUOTED}|${WORD})?|(?<text>${QUOTED}|${WORD})`,
  "g",
);

/**
 * The terms that a run must all match. A condition that has no value yet is left out.
 * @param {string} query
 * @param {(name: string) => boolean} isField
 * @returns {Term[]}
 */
export function parseQuery(query, isField) {
  /** @type {Term[]} */
  const terms = [];
  for (const match of plainlyTyped(query).matchAll(TERM)) {
    const { field = "", operator = "", value = "", text = "" } = match.groups ?? {};
    const term = {
      field: unquoted(field),
      operator: operator.replace("==", "="),
      value: unquoted(value || text),
      isQuoted: text.startsWith('"'),
    };
    if (term.value !== "") terms.push(term);
  }
  return withSpokenConditions(terms, isField);
}

/**
 * The query in lower case, without a phone's curly quotes or the commas within a number such as 1,000.
 * @param {string} query
 */
function plainlyTyped(query) {
  return query
    .toLowerCase()
    .replace(/[“”„]/g, '"')
    .replace(/([<>=]\s*)(\d{1,3}(?:,\d{3})+)\b/g, (_, operator, number) => operator + number.replaceAll(",", ""));
}

/** @param {string} text */
function unquoted(text) {
  return text.replaceAll('"', "").trim();
}

/**
 * Reads words as the page writes them: `epochs 5` as `epochs=5`, and `highest logged lr<1e-4` as one condition.
 * @param {Term[]} terms
 * @param {(name: string) => boolean} isField
 */
function withSpokenConditions(terms, isField) {
  /** @type {Term[]} */
  const joined = [];
  for (const term of terms) {
    const [beforePrevious, previous] = [joined.at(-2), joined.at(-1)].map((it) => it && isPlainWord(it) && it.value);
    const three = beforePrevious && previous && joinedTerm(`${beforePrevious} ${previous}`, term, isField);
    const two = previous && joinedTerm(previous, term, isField);
    if (three) joined.splice(-2, 2, three);
    else if (two) joined.splice(-1, 1, two);
    else joined.push(term);
  }
  return joined;
}

/**
 * One term for a word and the term after it, or null if they have nothing to do with each other.
 * @param {string} word
 * @param {Term} next
 * @param {(name: string) => boolean} isField
 * @returns {Term | null}
 */
function joinedTerm(word, next, isField) {
  if (next.operator) {
    const field = `${word} ${next.field}`;
    return isField(field) ? { ...next, field } : null;
  }
  const bothWords = `${word} ${next.value}`;
  if (isField(bothWords)) return { ...next, value: bothWords };
  const isNumber = !Number.isNaN(Number(next.value));
  if (isField(word) && isNumber) return { ...next, field: word, operator: "=" };
  return null;
}

/** @param {Term} term */
function isPlainWord(term) {
  return !term.operator && !term.isQuoted;
}

// Matching a run against one term.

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
  // A rate that was only logged has two values: the rate that was probably set, and then the logged one.
  return compares(asNumber(values[0]), operator, Number(wanted));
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
