// The charts of predictions. generator/charts/prediction_charts.py lays them out, and their figures hold the result.
import { element, find, findAll } from "../core/dom.js";
import { Chart, rowOf } from "./chart.js";
import { Tip } from "./readout.js";

/** @import { Padding, Scene, Size } from "./types.js" */

/**
 * @typedef {object} Drawing
 * @property {Record<string, {fields: string[], rows: any[][]}>} datasets
 * @property {Scene["params"]} params
 * @property {string} xTitle
 * @property {string} yTitle
 * @property {Size} size
 * @property {Padding} padding
 */

export function startDrawings() {
  for (const figure of findAll(document, "figure[data-drawing]", HTMLElement)) addDrawing(figure);
}

/** @param {HTMLElement} figure */
function addDrawing(figure) {
  /** @type {Drawing} */
  const { datasets, params, xTitle, yTitle, size, padding } = JSON.parse(figure.dataset.drawing ?? "");
  const remarks = [find(figure, ".remark", HTMLElement).textContent];
  const chart = new Chart(figure, "tiles", () => {
    return { datasets: withNamedFields(datasets), params, xTitle, yTitle, colours: [], remarks, savedSize: size };
  });
  chart.padding = padding;
  showTips(chart.plot);
}

/** @param {Drawing["datasets"]} datasets */
function withNamedFields(datasets) {
  const named = Object.entries(datasets).map(([name, { fields, rows }]) => {
    return [name, rows.map((row) => Object.fromEntries(fields.map((field, index) => [field, row[index]])))];
  });
  return Object.fromEntries(named);
}

/** @param {HTMLElement} plot */
function showTips(plot) {
  const tip = new Tip(plot);
  /** @param {PointerEvent} event */
  function point(event) {
    const text = rowOf(event.target)?.tip;
    const { left, top } = plot.getBoundingClientRect();
    if (text) tip.show([element("div", {}, text)], event.clientX - left, event.clientY - top);
    else tip.hide();
  }
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  plot.addEventListener("pointerleave", (event) => {
    if (event.pointerType !== "touch") tip.hide(); // a finger leaves as soon as it has tapped
  });
}
