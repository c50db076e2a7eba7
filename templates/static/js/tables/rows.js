// A table's rows as data: parsed, ranked, sorted and exported. generator/site/table_view.py writes the data.
import { medianOf, normalName } from "./query.js";

/** @import { Value } from "./query.js" */

/**
 * A column in one format, already escaped. Where LaTeX has no `cells`, they are the same as Markdown's.
 * @typedef {{heading: string, alignment: string, cells: string[]}} CopiedColumn
 */

/**
 * A column of a CSV file. Where it has no `values`, they are its column's `order`.
 * @typedef {{heading: string, values?: (number | string | null)[]}} CsvColumn
 */

/**
 * Each list has an item for each row, at the row's `index`.
 * @typedef {object} Column
 * @property {string} key
 * @property {string} label
 * @property {string} kind
 * @property {"min" | "max" | null} best The end that sorts first.
 * @property {(number | string | null)[]} [order] What to sort on. null goes last.
 * @property {string[]} [within] Cells are only compared with those that have the same.
 * @property {string[]} [texts] What a column of ranks shows.
 * @property {{markdown: CopiedColumn, latex: CopiedColumn}} [formats] A column of images has none.
 * @property {CsvColumn[]} [csv] Its values, and then what is said beside them, such as their spread.
 * @property {RankedBy} [rankedBy] Set if a reader may rank by the column.
 */

/**
 * How an export says what it is ranked by: a label for CSV, and lines for the other formats.
 * @typedef {{label: string, markdown: string[], latex: string[]}} RankedBy
 */

/**
 * What the filter can ask about. It has `values` for the rows, or else one `value` that they all have.
 * @typedef {{names: string[], value?: Value | Value[] | null, values?: (Value | Value[] | null)[]}} Field
 */

/**
 * A run, or a setting that stands for its seeds.
 * @typedef {object} Row
 * @property {number} index
 * @property {string | null} id The run's id. A setting has none.
 * @property {string} group The setting's number, as the URL has it.
 * @property {string} name The run's name, in lower case.
 * @property {string} words What else the filter looks through, in lower case, with a space around each word.
 * @property {(field: string) => Value[]} valuesOf Empty if the run has none for the field.
 * @property {(field: string) => boolean} holdsFractions Whether the table's values of a field are mostly 1 or less.
 * @property {() => number[]} figures The run's measurements.
 * @property {boolean} isSeed
 * @property {Row[]} seeds Empty for a run.
 */

/**
 * @typedef {object} TableData
 * @property {number} rowsAtOnce
 * @property {Column[]} columns
 * @property {Column | null} runRanks Replaces the column of ranks when single runs are shown.
 * @property {{markdown: string[], latex: string[]}} keys The lines that follow a copied table to explain it.
 * @property {Row[]} rows
 * @property {RankedBy | null} rankedBy The board's own metric.
 */

/**
 * All that the filter needs of a table. `isFigure` marks a field of measurements.
 * @typedef {{ids: (string | null)[], groups: number[], fields: (Field & {isFigure?: boolean})[], words: string[]}} SearchData
 */

/**
 * @param {string} json
 * @returns {TableData}
 */
export function parseTable(json) {
  const { search, ...table } = JSON.parse(json);
  return { ...table, rows: rowsOf(search) };
}

/**
 * The rows, with each one's facts gathered and each seed listed under its setting.
 * @param {SearchData} search
 */
export function rowsOf({ ids, groups, fields, words }) {
  const fieldByName = fieldsByName(fields);
  const figureFields = fields.filter((field) => field.isFigure);
  /** @type {Map<string, boolean>} */
  const fractionsByField = new Map();

  /** @param {string} field */
  function holdsFractions(field) {
    if (!fractionsByField.has(field)) fractionsByField.set(field, medianOf(rows, field) <= 1);
    return Boolean(fractionsByField.get(field));
  }

  /** @type {Row[]} */
  const rows = [];
  /** @type {Row | undefined} */
  let setting;
  for (const [index, id] of ids.entries()) {
    const group = String(groups[index]);
    const valuesOf = (/** @type {string} */ name) => valuesInRow(fieldByName.get(normalName(name)), index);
    /** @type {Row} */
    const row = {
      index,
      id,
      group,
      name: String(valuesOf("name")[0]).toLowerCase(),
      words: ` ${words[index]} `.toLowerCase(),
      valuesOf,
      holdsFractions,
      figures: () => figureFields.flatMap((field) => valuesInRow(field, index).map(Number)),
      isSeed: setting?.group === group,
      seeds: [],
    };
    if (row.isSeed) setting?.seeds.push(row);
    if (isSetting(row)) setting = row;
    rows.push(row);
  }
  return rows;
}

/** @param {Row} row */
export function isSetting(row) {
  return row.id === null;
}

/**
 * Each field under all of its names. Where two share a name, the first has it.
 * @param {Field[]} fields
 */
function fieldsByName(fields) {
  /** @type {Map<string, Field>} */
  const byName = new Map();
  for (const field of fields) {
    for (const name of field.names.map(normalName)) {
      if (!byName.has(name)) byName.set(name, field);
    }
  }
  return byName;
}

/**
 * @param {Field | undefined} field
 * @param {number} index
 * @returns {Value[]}
 */
function valuesInRow(field, index) {
  if (!field) return [];
  const fact = field.values ? field.values[index] : field.value;
  return [fact ?? []].flat();
}

// Ranking: which rows hold a place, in what order, and the rank that each shows.

/**
 * @typedef {object} Ranking
 * @property {Row[]} rows Best first. Seeds are among them only when single runs are shown.
 * @property {Column | undefined} ranks The column of ranks for this order. The table of other runs has none.
 */

/**
 * @param {TableData} table
 * @param {boolean} showsSingleRuns
 * @param {Column | undefined} metric What the reader chose to rank by, in place of the board's score.
 * @returns {Ranking}
 */
export function rankRows(table, showsSingleRuns, metric) {
  let rows = table.rows.filter((row) => !row.isSeed);
  let ranks = table.columns.find((column) => column.kind === "rank");
  if (!ranks) return { rows, ranks };
  if (showsSingleRuns && table.runRanks) {
    const runs = table.rows.filter((row) => !isSetting(row));
    const score = table.columns.find((column) => column.kind === "score");
    rows = sortRows(runs, score);
    ranks = table.runRanks;
  }
  if (!metric) return { rows, ranks };
  const sortedRows = sortRows(rows, metric);
  return { rows: sortedRows, ranks: withTexts(ranks, ranksBy(metric, sortedRows, table.rows.length)) };
}

/**
 * The rank of each row, by its index. Equal values share a rank. A run that diverged, or has no value, has none.
 * @param {Column} metric
 * @param {Row[]} sortedRows
 * @param {number} rowCount
 * @returns {string[]}
 */
function ranksBy(metric, sortedRows, rowCount) {
  const values = metric.order ?? [];
  const texts = new Array(rowCount).fill("");
  for (const [position, row] of sortedRows.entries()) {
    if (values[row.index] === null || row.valuesOf("status").includes("diverged")) continue;
    const previous = sortedRows[position - 1];
    if (previous && values[previous.index] === values[row.index]) {
      texts[row.index] = texts[previous.index];
    } else {
      texts[row.index] = String(position + 1);
    }
  }
  return texts;
}

/**
 * The column of ranks with other numbers in it. Digits need no escaping.
 * @param {Column} ranks
 * @param {string[]} texts
 * @returns {Column}
 */
function withTexts(ranks, texts) {
  if (!ranks.formats) return { ...ranks, texts };
  const markdown = { ...ranks.formats.markdown, cells: texts };
  const latex = { ...ranks.formats.latex, cells: texts };
  // Ties with the leader are known only for the board's own metric, so their column goes.
  const csv = ranks.csv?.slice(0, 1).map((column) => ({ ...column, values: texts }));
  return { ...ranks, texts, formats: { markdown, latex }, csv };
}

// Sorting by a column.

/** @type {Intl.Collator | undefined} Made on first use, since that takes as long as the rest of the script's start. */
let collator;

/**
 * @param {string} first
 * @param {string} second
 */
function compareTexts(first, second) {
  collator ??= new Intl.Collator("en", { numeric: true });
  return collator.compare(first, second);
}

/**
 * Whether the smallest value comes first. A column sorts best first, unless it is reversed.
 * @param {Column} column
 * @param {boolean} isReversed
 */
export function isAscending(column, isReversed) {
  if (column.best === "max") return isReversed;
  return !isReversed;
}

/**
 * The rows in a column's order. Empty cells go last in either direction.
 * @param {Row[]} rows
 * @param {Column | undefined} column Without one, the rows keep their order.
 * @param {boolean} isReversed
 * @returns {Row[]}
 */
export function sortRows(rows, column, isReversed = false) {
  if (!column?.order) return rows;
  const { order, within } = column;
  const sign = isAscending(column, isReversed) ? 1 : -1;
  return [...rows].sort((first, second) => {
    const firstValue = order[first.index];
    const secondValue = order[second.index];
    if (firstValue === null && secondValue === null) return 0;
    if (firstValue === null) return 1;
    if (secondValue === null) return -1;
    if (within && within[first.index] !== within[second.index]) {
      return compareTexts(within[first.index], within[second.index]);
    }
    return sign * compareValues(firstValue, secondValue);
  });
}

/**
 * @param {number | string} first
 * @param {number | string} second
 */
function compareValues(first, second) {
  if (typeof first === "number" && typeof second === "number") return first - second;
  return compareTexts(String(first), String(second));
}

// Exporting as Markdown, LaTeX or CSV. Cells arrive escaped, and are only joined here.

/** @typedef {{columns: Column[], rows: Row[], keys: TableData["keys"], rankedBy: RankedBy | null}} Selection */

/**
 * @param {Selection} selection
 * @param {"markdown" | "latex"} format
 */
function partsOf(selection, format) {
  /** @type {CopiedColumn[]} */
  const columns = [];
  for (const { formats } of selection.columns) {
    if (!formats) continue;
    columns.push({ ...formats[format], cells: formats[format].cells ?? formats.markdown.cells });
  }
  return {
    headings: columns.map((column) => column.heading),
    alignments: columns.map((column) => column.alignment),
    key: [...(selection.rankedBy?.[format] ?? []), ...selection.keys[format]],
    body: selection.rows.map((row) => columns.map((column) => column.cells[row.index])),
  };
}

/** @param {Selection} selection */
export function asMarkdown(selection) {
  const { headings, alignments, body, key } = partsOf(selection, "markdown");
  const line = (/** @type {string[]} */ cells) => `| ${cells.join(" | ")} |`;
  return [line(headings), `|${alignments.join("|")}|`, ...body.map(line), ...key, ""].join("\n");
}

/** @param {Selection} selection */
export function asLatex(selection) {
  const { headings, alignments, body, key } = partsOf(selection, "latex");
  const line = (/** @type {string[]} */ cells) => `${cells.join(" & ")} \\\\`;
  const head = [`\\begin{tabular}{${alignments.join("")}}`, "\\toprule", line(headings), "\\midrule"];
  const foot = ["\\bottomrule", "\\end{tabular}", ...key];
  return [...head, ...body.map(line), ...foot, ""].join("\n");
}

/** @param {Selection} selection */
export function asCsv(selection) {
  const columns = [];
  for (const { csv = [], order = [] } of selection.columns) {
    for (const { heading, values = order } of csv) columns.push({ heading, values });
  }
  const lines = [columns.map((column) => csvField(column.heading))];
  for (const row of selection.rows) {
    lines.push(columns.map((column) => csvField(column.values[row.index])));
  }
  const { rankedBy } = selection;
  if (rankedBy) {
    for (const [index, line] of lines.entries()) line.push(csvField(index === 0 ? "Ranked by" : rankedBy.label));
  }
  return lines.map((fields) => `${fields.join(",")}\r\n`).join("");
}

/** @param {number | string | null} value */
function csvField(value) {
  const text = String(value ?? "");
  if (!/[",]/.test(text)) return text;
  return `"${text.replaceAll('"', '""')}"`;
}
