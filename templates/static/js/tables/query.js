// The filter's query: conditions such as `lr<1e-4`, quoted names, and plain words.
import { SHORT_DIGITS, USUAL_DIGITS } from "../core/constants.js";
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

/** @typedef {(field: string) => Value[]} Vocabulary Gives the values that the runs have for a field. */

// A closing quote may be missing, since the filter is applied as it is typed.
const QUOTED = '"[^"]*"?';
const OPERATOR = "[<>!=]=|[<>=]";
const WORD = '[^\\s,"]+';
/** @type {Record<string, string>} */
const PLAIN_SIGNS = { "≤": "<=", "≥": ">=", "≠": "!=", "−": "-" };
const MOST_WORDS = 8; // in the name of a field, or in a value
const FIELD = '[^\\s,"<>!=]+';
const TERM = new RegExp(
  `(?<field>"[^"]*"|${FIELD})\\s*(?<operator>${OPERATOR})\\s*(?<value>${QUOTED}|${WORD})?|(?<text>${QUOTED}|${WORD})`,
  "g",
);

/**
 * The terms that a run must all match. A condition that has no value yet is left out.
 * @param {string} query
 * @param {Vocabulary} valuesOf
 * @returns {Term[]}
 */
export function parseQuery(query, valuesOf) {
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
  return withSpokenConditions(terms, valuesOf);
}

/**
 * The query in lower case, without a phone's curly quotes or what the page adds to a value: commas, arrows, a spread.
 * @param {string} query
 */
function plainlyTyped(query) {
  return query
    .toLowerCase()
    .replace(/[“”„]/g, '"')
    .replace(/[≤≥≠−]/g, (sign) => PLAIN_SIGNS[sign])
    .replace(/[↑↓≈]|±\s*\S*|\bat least /g, "")
    .replace(/(\d)\s+%/g, "$1%")
    .replace(/([<>=]\s*)(\d{1,3}(?:,\d{3})+)\b/g, (_, operator, number) => operator + number.replaceAll(",", ""));
}

/** @param {string} text */
function unquoted(text) {
  return text.replaceAll('"', "").trim();
}

/**
 * Reads words as the page writes them: `epochs 5`, `highest logged lr<1e-4` and `status=stopped early` are one term each.
 * @param {Term[]} terms
 * @param {Vocabulary} valuesOf
 */
function withSpokenConditions(terms, valuesOf) {
  const joined = [];
  const rest = [...terms];
  while (rest.length > 0) {
    let length = Math.min(rest.length, 2 * MOST_WORDS);
    while (length > 1 && !asCondition(rest.slice(0, length), valuesOf)) length -= 1;
    const taken = rest.splice(0, length);
    joined.push(asCondition(taken, valuesOf) ?? taken[0]);
  }
  return joined;
}

/**
 * The one condition that several terms spell, if they do.
 * @param {Term[]} terms
 * @param {Vocabulary} valuesOf
 * @returns {Term | undefined}
 */
function asCondition(terms, valuesOf) {
  for (let index = 0; index < terms.length; index++) {
    const { operator, field: lastOfField, value: firstOfValue } = terms[index];
    const others = terms.filter((_, other) => other !== index);
    if (!others.every(isPlainWord) || (index === 0 && !operator)) continue;
    const wordsOf = (/** @type {Term[]} */ some) => some.map(({ value }) => value);
    const field = [...wordsOf(terms.slice(0, index)), lastOfField].join(" ").trim();
    const value = [firstOfValue, ...wordsOf(terms.slice(index + 1))].join(" ");
    const known = valuesOf(field);
    if (known.length === 0) continue;
    const isSpeltOut = operator !== "" && index === terms.length - 1;
    const isQuantity = typeof known[0] === "number" && !Number.isNaN(quantityOf(value, field).amount);
    const isKnownText = () => known.some((text) => typeof text === "string" && normalName(text) === normalName(value));
    if (isSpeltOut || isQuantity || isKnownText()) return { field, operator: operator || "=", value, isQuoted: false };
  }
  return undefined;
}

/** @param {Term} term */
function isPlainWord(term) {
  return !term.operator && !term.isQuoted;
}

// Matching a run against one term.

/** @typedef {string | number | boolean} Value */

const SETTING_DIGITS = 6;

/**
 * `Learning rate` and `learning-rate` as `learning_rate`.
 * @param {string} name
 */
export function normalName(name) {
  return name.toLowerCase().replace(/[\s,_-]+/g, "_");
}

/**
 * A test of runs for the term.
 * @param {Term} term
 * @param {Row[]} allRuns
 * @returns {(run: Row) => boolean}
 */
function testOf(term, allRuns) {
  if (term.operator) {
    const quantity = quantityOf(term.value, term.field, allRuns);
    return (run) => meetsCondition(run, term, quantity);
  }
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
  if (!isNumber) return run.words.includes(` ${word}`);
  if (run.words.includes(` ${word} `)) return true;
  return word.includes(".") && run.figures().some((figure) => isShownAs(figure, Number(word)));
}

/**
 * A run that has no value for the field meets no condition on it.
 * @param {Row} run
 * @param {Term} condition
 * @param {Quantity} quantity The condition's value as a number.
 */
function meetsCondition(run, { field, operator, value: wanted }, { amount, tolerance = 0, isPercentage }) {
  const values = run.valuesOf(field);
  // Hyperparameter searches put conditions into their runs' names.
  if (values.length === 0) return operator === "=" && run.name.includes(`${field}=${wanted}`);
  const limit = isPercentage && run.holdsFractions(field) ? Number(`${amount}e-2`) : amount;

  /** @param {Value} value */
  function isEqual(value) {
    const number = asNumber(value);
    if (Number.isNaN(number)) return normalName(String(value)) === normalName(wanted);
    return Math.abs(number - limit) <= tolerance || isShownAs(number, limit);
  }

  if (operator === "=") return values.some(isEqual);
  if (operator === "!=") return !values.some(isEqual);
  // The first value is the run's own. Others are also shown for it, such as its seeds' mean or its logged rate.
  return compares(asNumber(values[0]), operator, limit);
}

/** @param {Value} value */
function asNumber(value) {
  if (typeof value === "boolean" || value === "") return Number.NaN;
  return Number(value);
}

/**
 * A measurement also equals its first digits, which are what the page shows.
 * @param {number} value
 * @param {number} shown
 */
function isShownAs(value, shown) {
  if (value === shown) return true;
  if (Number.isInteger(value) || !Number.isFinite(value)) return false;
  if (Math.abs(value) >= 10 ** (USUAL_DIGITS - 1)) return Math.round(value) === Math.round(shown);
  return [SHORT_DIGITS, USUAL_DIGITS, SETTING_DIGITS].some((digits) => rounded(value, digits) === shown);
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

// Numbers with a unit: `95%`, `3 min 20 s`.

/** @typedef {{amount: number, tolerance?: number, isPercentage?: boolean}} Quantity The amount is NaN for other text. */

const TIME = "time";
const TIME_UNITS = [
  { name: "days", pattern: /^d(ays?)?$/, seconds: 86_400, shownFrom: 172_800 },
  { name: "hours", pattern: /^h(rs?|ours?)?$/, seconds: 3600, shownFrom: 3600 },
  { name: "minutes", pattern: /^m(ins?|inutes?)?$/, seconds: 60, shownFrom: 60 },
  { name: "seconds", pattern: /^s(ecs?|econds?)?$/, seconds: 1, shownFrom: 0 },
];

/**
 * @param {string} text
 * @param {string} field
 * @param {Row[]} allRuns
 * @returns {Quantity}
 */
function quantityOf(text, field, allRuns = []) {
  if (text.endsWith("%")) return { amount: asNumber(text.slice(0, -1)), isPercentage: true };
  if (field !== TIME) return { amount: asNumber(text) };
  const withUnit = Number.isNaN(Number(text)) ? text : `${text} ${usualTimeUnit(allRuns).name}`;
  if (!/^([\d.]+ ?[a-z]+ ?)+$/.test(withUnit)) return { amount: Number.NaN };
  let amount = 0;
  let tolerance = 0;
  for (const [, count, unitName] of withUnit.matchAll(/([\d.]+) ?([a-z]+)/g)) {
    const seconds = TIME_UNITS.find(({ pattern }) => pattern.test(unitName))?.seconds ?? Number.NaN;
    amount += Number(count) * seconds;
    tolerance = seconds / 10 ** (count.split(".")[1]?.length ?? 0) / 2;
  }
  return { amount, tolerance };
}

/**
 * The unit in which the page shows the middle one of the runs' times.
 * @param {Row[]} runs
 */
function usualTimeUnit(runs) {
  const seconds = medianOf(runs, TIME);
  return TIME_UNITS.find(({ shownFrom }) => seconds >= shownFrom) ?? TIME_UNITS[TIME_UNITS.length - 1];
}

/**
 * @param {Row[]} runs
 * @param {string} field
 */
export function medianOf(runs, field) {
  const numbers = runs.map((run) => asNumber(run.valuesOf(field)[0] ?? "")).filter(Number.isFinite);
  return numbers.sort((a, b) => a - b)[Math.floor(numbers.length / 2)];
}

// A whole query.

const MOST_SUGGESTED = 6;

/**
 * A test of runs for each of the query's terms, and a hint if a term is not understood or could be misread.
 * @param {string} query
 * @param {Row[]} allRuns
 */
export function readQuery(query, allRuns) {
  /** @type {Map<string, Value[]>} */
  const valuesByField = new Map();
  /** @type {Vocabulary} */
  function valuesOf(field) {
    const values = valuesByField.get(field) ?? allRuns.flatMap((run) => run.valuesOf(field));
    valuesByField.set(field, values);
    return values;
  }

  const terms = parseQuery(query, valuesOf);
  const tests = terms.map((term) => testOf(term, allRuns));
  const unmatched = terms.filter((_, index) => !allRuns.some(tests[index]));
  const hints = unmatched.map((term) => hintOn(term, valuesOf));
  if (terms.some(({ field, value }) => field === TIME && !Number.isNaN(Number(value)))) {
    hints.push(`A time without a unit is read as ${usualTimeUnit(allRuns).name}`);
  }
  return { tests, hint: hints.find(Boolean) ?? "" };
}

/**
 * Why a term matches no run, or "" for a sound condition that no run happens to meet.
 * @param {Term} term
 * @param {Vocabulary} valuesOf
 */
function hintOn({ field, operator, value }, valuesOf) {
  if (!operator && valuesOf(value).length > 0) return `“${value}” needs a condition, with =, < or >`;
  if (!operator) return `No run has the word “${value}”. A condition has =, < or >, and all terms must match`;
  const known = valuesOf(field);
  if (known.length === 0) return `No run has a setting or metric named “${field}”`;
  if (known.some((it) => !Number.isNaN(asNumber(it)))) {
    return Number.isNaN(quantityOf(value, field).amount) ? `“${value}” is not a number` : "";
  }
  if (/[<>]/.test(operator)) return `“${field}” is not a number, so it takes = or !=`;
  const choices = [...new Set(known.map(String))].filter((text) => !/^\d+ /.test(text));
  return choices.length <= MOST_SUGGESTED ? `“${field}” is one of: ${choices.join(", ")}` : "";
}
