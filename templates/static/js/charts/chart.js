// A figure that draws one of the Vega-Lite specs, lazily and at the size of its box, and can be saved.

import { data } from "../core/data.js";
import { download, downloadUrl, element, find } from "../core/dom.js";
import { chartAsCsv } from "./csv.js";

/** @import { Padding, Scene, Size, VegaView } from "./types.js" */

const SMALLEST_PLOT_PIXELS = 50;

/** @type {Map<Element, Chart>} */
const chartsByPlot = new Map();

const onScreen = new IntersectionObserver(
  (entries) => {
    for (const entry of entries) chartsByPlot.get(entry.target)?.setVisible(entry.isIntersecting);
  },
  { rootMargin: "200px" },
);

const onResize = new ResizeObserver((entries) => {
  for (const entry of entries) chartsByPlot.get(entry.target)?.fit();
});

// Charts below the fold are not drawn yet, and paper has no fold.
addEventListener("beforeprint", () => {
  for (const chart of chartsByPlot.values()) chart.drawIfStale();
});

export class Chart {
  /** @type {{view: VegaView, scene: Scene, size: Size} | undefined} What is on the page now. */
  drawn;
  #isStale = true;
  #isVisible = false;
  #queue = Promise.resolve();
  #structure = "";
  #drawing = element("div", { className: "drawing", ariaHidden: "true" });

  /**
   * @param {HTMLElement} figure
   * @param {string} kind
   * @param {(size: Size, isToSave?: boolean) => Scene} compose
   */
  constructor(figure, kind, compose) {
    this.figure = figure;
    this.kind = kind;
    this.compose = compose;
    /** @type {Padding} */
    this.padding = { ...data.specs[kind].padding };
    this.plot = find(figure, ".plot", HTMLElement);
    this.plot.setAttribute("role", "img");
    this.plot.append(this.#drawing);
    figure.append(saveMenu(this));
    this.describe();
    chartsByPlot.set(this.plot, this);
    onScreen.observe(this.plot);
    onResize.observe(this.plot);
  }

  get title() {
    return find(this.figure, "figcaption b", HTMLElement).textContent;
  }

  /** Makes the figure's text alternative the label of its plot. */
  describe() {
    const description = find(this.figure, ".described", HTMLElement);
    description.setAttribute("aria-hidden", "true");
    this.plot.setAttribute("aria-label", description.textContent || "An empty chart");
  }

  /** @param {boolean} isVisible */
  setVisible(isVisible) {
    this.#isVisible = isVisible;
    if (isVisible) this.drawIfStale();
  }

  /** Draws again if the box has another width. A printed chart is scaled instead. */
  fit() {
    const isHidden = this.plot.clientWidth === 0;
    if (!this.drawn || isHidden || matchMedia("print").matches) return;
    if (this.#measure().width !== this.drawn.size.width) this.update();
  }

  /** Draws now if the chart is on screen, and otherwise when it gets there. */
  update() {
    this.#isStale = true;
    if (this.#isVisible) this.drawIfStale();
  }

  /** Calls that pile up draw once. */
  drawIfStale() {
    this.#queue = this.#queue.then(() => this.#draw()).catch(console.error);
  }

  /**
   * Lights the curve with this key and dims the others, without drawing anew.
   * @param {string | undefined} key
   */
  light(key) {
    const isLit = key !== undefined;
    if (!isLit && !this.plot.classList.contains("lit")) return;
    this.plot.classList.toggle("lit", isLit);
    for (const path of this.#drawing.querySelectorAll(".role-mark path")) {
      path.classList.toggle("lit", isLit && rowOf(path)?.key === key);
    }
  }

  #measure() {
    const { left, right, top, bottom } = this.padding;
    return {
      width: Math.max(SMALLEST_PLOT_PIXELS, this.plot.clientWidth - left - right),
      height: Math.max(SMALLEST_PLOT_PIXELS, this.plot.clientHeight - top - bottom),
      padding: this.padding,
    };
  }

  async #draw() {
    const isHidden = this.plot.clientWidth === 0;
    if (!this.#isStale || isHidden) return;
    this.#isStale = false;
    const size = this.#measure();
    const scene = this.compose(size);
    find(this.figure, ".remark", HTMLElement).textContent = [...scene.remarks, scene.hint ?? ""].join("\n").trim();

    // Making a view is slow, so it is kept while only its rows and domains change.
    const structure = structureOf(this.kind, scene, size);
    let view = this.drawn?.view;
    if (view && structure === this.#structure) {
      for (const [name, rows] of Object.entries(scene.datasets)) view.data(name, rows);
      for (const [name, value] of Object.entries(scene.params)) view.signal(name, value);
      await view.runAsync();
    } else {
      view?.finalize();
      view = await drawScene(this.#drawing, this.kind, scene, size);
    }
    this.#structure = structure;
    this.drawn = { view, scene, size };
    this.figure.dispatchEvent(new Event("drawn"));
  }
}

// Filling a spec with a scene, and handing it to Vega.

// These layers look at every row, to break a line at a gap and to pull in a value that is far off the plot.
const GUARDED_LAYERS = ["raw", "lines", "bands"];

/** @type {Map<string, Promise<any>>} Compiling Vega-Lite is slow, so charts of one structure share the result. */
const compiledByStructure = new Map();

/**
 * All that goes into compiling a chart. Charts with the same structure differ only in their rows and domains.
 * @param {string} kind
 * @param {Scene} scene
 * @param {Size} size
 */
function structureOf(kind, scene, size) {
  const { xTitle, yTitle, xScale, yScale, colours, datasets, isPlain } = scene;
  return JSON.stringify([kind, xTitle, yTitle, xScale, yScale, colours, Object.keys(datasets), isPlain, size]);
}

/**
 * Draws a scene into an element, as a new view.
 * @param {HTMLElement} container
 * @param {string} kind
 * @param {Scene} scene
 * @param {Size} size
 * @returns {Promise<VegaView>}
 */
async function drawScene(container, kind, scene, size) {
  const structure = structureOf(kind, scene, size);
  const compiled = compiledByStructure.get(structure);
  if (compiled) return (await embed(container, refilled(await compiled, scene))).view;

  const embedding = embed(container, filledSpec(kind, scene, size), scene.isPlain ? withoutGapTests : undefined);
  const compiling = embedding.then(({ vgSpec }) => vgSpec);
  compiledByStructure.set(structure, compiling);
  return (await embedding).view;
}

/**
 * The Vega-Lite spec for a scene.
 * @param {string} kind
 * @param {Scene} scene
 * @param {Size} size
 */
function filledSpec(kind, scene, size) {
  const spec = { ...structuredClone(data.specs[kind]), ...size };
  Object.assign(spec.datasets, scene.datasets);
  const values = new Map(Object.entries(scene.params));
  for (const param of spec.params) param.value = values.get(param.name) ?? param.value;

  // The first layer carries the scales and axes of all. Another takes time even if it is empty, so it needs a data set.
  const [first, ...others] = spec.layer;
  spec.layer = [first, ...others.filter((/** @type {any} */ layer) => Object.hasOwn(scene.datasets, layer.data.name))];
  for (const layer of spec.layer) {
    if (!scene.isPlain || !GUARDED_LAYERS.includes(layer.name)) continue;
    layer.transform = [];
    layer.data.format = { parse: { x: null } };
  }
  const { x, y } = first.encoding;
  x.scale.type = scene.xScale ?? "linear";
  y.scale.type = scene.yScale ?? "linear";
  if (x.axis) x.axis.title = asTitle(scene.xTitle);
  if (y.axis) y.axis.title = asTitle(scene.yTitle ?? "");

  if (scene.colours.length > 0) {
    const { color } = spec.layer.find((/** @type {any} */ layer) => layer.encoding.color).encoding;
    color.scale = { domain: scene.colours.map(([label]) => label), range: scene.colours.map(([, colour]) => colour) };
  }
  return spec;
}

/**
 * The text as Vega can take it in a title. Its parser mistakes some texts for names, unless a space follows them.
 * @param {string} text
 */
function asTitle(text) {
  const isMistaken = text === "if" || text in Object.prototype;
  return isMistaken ? `${text} ` : text;
}

/**
 * A compiled spec that takes every point of a line as valid, which Vega-Lite has no option for.
 * @param {{marks: {marks?: any[]}[]}} compiled
 */
function withoutGapTests(compiled) {
  for (const path of compiled.marks.flatMap((group) => group.marks ?? [])) delete path.encode.update.defined;
  return compiled;
}

/**
 * A compiled spec with another scene's rows and parameters.
 * @param {{data: {name: string}[], signals: {name: string}[]}} compiled
 * @param {Scene} scene
 */
function refilled(compiled, scene) {
  return {
    ...compiled,
    data: withValues(compiled.data, "values", scene.datasets),
    signals: withValues(compiled.signals, "value", scene.params),
  };
}

/**
 * The entries, with a field set in those that have a value under their name.
 * @param {{name: string}[]} entries
 * @param {string} field
 * @param {Record<string, unknown>} values
 */
function withValues(entries, field, values) {
  return entries.map((entry) => {
    if (!Object.hasOwn(values, entry.name)) return entry;
    return { ...entry, [field]: values[entry.name] };
  });
}

/**
 * Draws a Vega-Lite or Vega spec into an element.
 * @param {HTMLElement} container
 * @param {object} spec
 * @param {(compiled: any) => object} [patch]
 * @returns {Promise<{view: VegaView, vgSpec: any}>}
 */
function embed(container, spec, patch) {
  // `ast` interprets expressions, so that the page needs no `unsafe-eval`.
  const options = { ast: true, renderer: "svg", actions: false, tooltip: false, defaultStyle: false, hover: false };
  return Reflect.get(window, "vegaEmbed")(container, spec, { ...options, patch });
}

/**
 * The row behind an element that Vega drew, if it has one.
 * @param {EventTarget | null} node
 * @returns {{key?: string, run?: number, tip?: string, cell?: [string, string] | null} | undefined}
 */
export function rowOf(node) {
  if (node === null) return undefined;
  return Reflect.get(node, "__data__")?.datum;
}

// Saving a chart as it looks now.

const SIZE = { width: 760, height: 300 };
const PIXEL_RATIO = 2;
const SOLID = [1, 0];
const A_LINE_OF_WORDS = /\S.{0,119}(?=\s|$)|\S+/g;

/** @param {Chart} chart */
function saveMenu(chart) {
  const formats = new Map([
    ["png", "PNG image"],
    ["svg", "SVG image"],
    ["vl.json", "Vega-Lite JSON"],
  ]);
  if (chart.kind === "curves") formats.set("csv", "CSV of this view");
  const buttons = [...formats].map(([format, text]) => {
    const onclick = () => saveChart(chart, format, `${chart.title}.${format}`);
    return element("button", { type: "button", onclick }, text);
  });
  return element("details", { className: "menu" }, element("summary", {}, "Save"), element("div", {}, ...buttons));
}

/**
 * @param {Chart} chart
 * @param {string} format
 * @param {string} fileName
 */
export async function saveChart(chart, format, fileName) {
  const scene = chart.compose(SIZE, true);
  if (format === "csv" && scene.curves) {
    download(fileName, chartAsCsv(scene.curves, scene.params.xDomain), "text/csv");
    return;
  }
  const spec = standaloneSpec(chart, scene);
  if (format === "vl.json") {
    download(fileName, spec, "application/json");
    return;
  }
  const { view } = await embed(element("div"), JSON.parse(spec));
  downloadUrl(fileName, await view.toImageURL(format, PIXEL_RATIO));
  view.finalize();
}

/**
 * The chart's spec as JSON, with a title, a legend and fixed colours, so that it stands alone.
 * @param {Chart} chart
 * @param {Scene} scene
 */
function standaloneSpec(chart, scene) {
  const notes = [runOrBoardName(chart), ...(scene.findings ?? []), ...scene.remarks];
  if (scene.curves?.smooth) notes.push(`Smoothing ${scene.curves.smooth}.`);
  const subtitle = notes.flatMap((note) => note.match(A_LINE_OF_WORDS) ?? []); // Vega wraps no text

  const spec = filledSpec(chart.kind, scene, scene.savedSize ?? SIZE);
  spec.title = { text: asTitle(chart.title), subtitle: subtitle.map(asTitle), subtitleColor: "var(--muted)" };
  spec.autosize = "pad";
  spec.padding = 16;
  spec.config.background = "var(--paper)";
  spec.config.legend.disable = false;
  if (chart.kind === "curves" && scene.datasets.lines) addDashesToLegend(spec);
  return JSON.stringify(spec).replace(/"var\(--([\w-]+)\)"/g, (_, name) => JSON.stringify(lightColour(name)));
}

/**
 * Colours repeat after a few lines, so the legend shows each line's dash too.
 * @param {ReturnType<typeof filledSpec>} spec
 */
function addDashesToLegend(spec) {
  /** @type {{label: string, dash: number[]}[]} */
  const rows = spec.datasets.lines;
  const dashes = new Map(rows.filter((row) => row.dash?.length).map((row) => [row.label, row.dash]));
  /** @type {string[]} */
  const domain = spec.layer[0].encoding.color.scale?.domain ?? [];
  const lines = spec.layer.find((/** @type {{name: string}} */ layer) => layer.name === "lines");
  lines.encoding.strokeDash = {
    ...lines.encoding.color,
    scale: { domain, range: domain.map((label) => dashes.get(label) ?? SOLID) },
    legend: { symbolType: "stroke", symbolSize: 700, symbolStrokeWidth: 2, symbolOpacity: 1 },
  };
}

/**
 * The name of the board, run or write-up that a chart belongs to. A comparison's legend names its runs.
 * @param {Chart} chart
 */
function runOrBoardName({ figure }) {
  if (figure.closest(".comparison")) return "";
  const heading = figure.closest(".board")?.querySelector("h2") ?? find(document, "h1", HTMLElement);
  return heading.textContent;
}

/**
 * A colour for a white ground: as the site's own styles have it or, on a dark page, from the light theme.
 * @param {string} name
 */
function lightColour(name) {
  if (matchMedia("(prefers-color-scheme: dark)").matches) return data.styles.lightColours[name];
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}
