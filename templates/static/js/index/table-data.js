// The data that comes with a table of runs. generator/site/table_data.py writes it.
import { normalName } from "./matching.js";

/** @import { Value } from "./matching.js" */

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
 * @property {string} group The setting's number, as the address has it.
 * @property {string} name The run's name, in lower case.
 * @property {string} words What else the filter looks through, in lower case, with a space around each word.
 * @property {(field: string) => Value[]} valuesOf Empty if the run has none for the field.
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
 * @property {(name: string) => boolean} hasField
 */

/**
 * The table's data, with each row's facts gathered and each seed listed under its setting.
 * @param {string} json
 * @returns {TableData}
 */
export function parseTable(json) {
  const { rowsAtOnce, columns, runRanks, keys, ids, groups, fields, words } = JSON.parse(json);
  const fieldByName = fieldsByName(fields);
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
      isSeed: setting?.group === group,
      seeds: [],
    };
    if (row.isSeed) setting?.seeds.push(row);
    if (isSetting(row)) setting = row;
    rows.push(row);
  }
  return { rowsAtOnce, columns, runRanks, keys, rows, hasField: (name) => fieldByName.has(normalName(name)) };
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
