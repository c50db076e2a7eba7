// What the data files have handed over. `fetch` fails under file://, so they are plain scripts that call one global.
// generator/charts/data.py and board_data.py write these shapes.
import { unpackRun } from "../series/unpack.js";

/** @import { Look, Range, Row, Scene, Style } from "../charts/types.js" */
/** @import { Run, PackedRun } from "../series/unpack.js" */

/**
 * @typedef {object} Styles
 * @property {Look[]} panelLooks
 * @property {Look[]} comparedLooks
 * @property {Look} crowdLook
 * @property {Record<Style, number>} lineWidths
 * @property {number} dotSize
 * @property {Record<string, {colour: string, centred: boolean}>} marks By kind of mark.
 * @property {Record<string, string>} lightColours By name.
 */

/**
 * @typedef {object} ListedRun A run that the compare page offers.
 * @property {string} id
 * @property {string} name
 * @property {string} status
 * @property {string | null} board
 * @property {string | null} score
 * @property {boolean} contends Whether its values may be called the best: it neither diverged nor is dead.
 * @property {{key: string, name: string} | null} seeds The setting, if it has other seeds.
 * @property {[string, string][]} plan The planned steps or epochs with their label, if they are known.
 */

/**
 * @typedef {object} BoardLine One run's curve.
 * @property {string} key The run's id.
 * @property {string} name
 * @property {number} group The index of its setting, which its other seeds share.
 * @property {string} groupName
 * @property {string | null} tag
 * @property {Range} range
 * @property {number[]} xs
 * @property {number[]} ys
 */

/**
 * @typedef {{kind: "curves", remark: string, unit: string, style: Style, lines: BoardLine[]}} BoardCurves
 * @typedef {{kind: "scatter" | "parallel", remark: string, scene: Scene, tips: {name: string, texts: string[]}[]}} SettingChart
 */

/**
 * @typedef {object} Board
 * @property {string} scoreLabel
 * @property {(Row & {name: string, page: string, score: number})[]} runs
 * @property {[string, Look][]} legend The label and look of each leading setting, and then of all the others.
 * @property {(BoardCurves | SettingChart)[]} charts
 */

/** The key in `data.runs` of the run whose page this is. */
export const THIS_RUN = "";

export const data = {
  /** Vega-Lite, by kind of chart. */
  specs: /** @type {Record<string, any>} */ ({}),
  styles: /** @type {Styles} */ ({}),
  boards: /** @type {Record<string, Board>} */ ({}),
  catalogue: /** @type {ListedRun[]} */ ([]),
  runs: /** @type {Map<string, Run>} */ (new Map()),
};

const receiver = {
  /** @param {Record<string, any>} specs */
  addSpecs(specs) {
    data.specs = specs;
  },
  /** @param {Styles} styles */
  addStyles(styles) {
    data.styles = styles;
  },
  /** @param {Record<string, Board>} boards */
  addBoards(boards) {
    data.boards = boards;
  },
  /** @param {ListedRun[]} runs */
  addCatalogue(runs) {
    data.catalogue = runs;
  },
  /** @param {PackedRun} run */
  addRun(run) {
    const id = document.currentScript?.dataset.run ?? THIS_RUN;
    data.runs.set(id, unpackRun(run));
  },
};

export function receiveData() {
  Object.assign(window, { TrainerReport: receiver });
}
