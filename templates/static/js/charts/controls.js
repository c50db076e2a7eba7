// The one set of chart controls on a page, kept in step with the URL.
import { element, find } from "../core/dom.js";
import { urlState } from "../core/url.js";
import { AXES, axisFor, convertRange, defaultAxisName, endOf, hasAxis } from "../series/axes.js";
import { wholeDomain, zoomWithin } from "../series/points.js";

/** @import { Range, View } from "./types.js" */
/** @import { Run } from "../core/data.js" */

const ZOOM_DIGITS = 7;

/**
 * @param {string} key
 * @returns {Range | undefined}
 */
export function zoomInUrl(key) {
  const ends = urlState.get(key).split("~").map(Number);
  if (ends.length !== 2 || !ends.every(Number.isFinite) || ends[0] >= ends[1]) return undefined;
  return [ends[0], ends[1]];
}

/**
 * @param {string} key
 * @param {Range | undefined} zoom
 */
export function rememberZoom(key, zoom) {
  urlState.set(key, zoom?.map((x) => Number(x.toPrecision(ZOOM_DIGITS))).join("~") ?? "");
}

function smoothingInUrl() {
  if (!urlState.has("smooth")) return undefined;
  const weight = Number(urlState.get("smooth"));
  if (weight >= 0 && weight < 1) return weight;
  return undefined;
}

export class ChartControls {
  bar = find(document, "#chart-controls", HTMLElement);
  /** @type {View} */
  view = { axis: axisFor("step"), smooth: 0, log: urlState.has("log"), outliers: urlState.has("outliers") };

  /** @type {Run[]} */
  #runs = [];
  #smooth = find(this.bar, "[name=smooth]", HTMLInputElement);
  #weight = find(this.bar, "output", HTMLOutputElement);
  #axis = find(this.bar, "[name=x]", HTMLSelectElement);
  #log = find(this.bar, "[name=log]", HTMLInputElement);
  #outliers = find(this.bar, "[name=outliers]", HTMLInputElement);
  #reset = find(this.bar, "[name=reset]", HTMLButtonElement);

  /** @param {() => void} onChange Called whenever the reader changes the view. */
  constructor(onChange) {
    this.onChange = onChange;
    this.#smooth.addEventListener("input", () => this.set("smooth", this.#smooth.valueAsNumber));
    this.#log.addEventListener("change", () => this.set("log", this.#log.checked));
    this.#outliers.addEventListener("change", () => this.set("outliers", this.#outliers.checked));
    this.#reset.addEventListener("click", () => this.zoom(undefined));
    this.#axis.addEventListener("change", () => {
      urlState.set("x", this.#axis.value);
      this.#changeAxis(this.#axis.value);
      this.onChange();
    });
  }

  /**
   * Offers the x axes of these runs, and keeps the zoom within them.
   * @param {Run[]} runs
   */
  offerAxes(runs) {
    if (runs.length === 0) return;
    const isFirstOffer = this.#runs.length === 0;
    this.#runs = runs;
    const names = Object.keys(AXES).filter((name) => runs.some((run) => hasAxis(run, name)));
    this.#axis.replaceChildren(...names.map((name) => element("option", { value: name }, AXES[name].choice)));

    const wanted = urlState.get("x") || defaultAxisName(runs);
    const chosen = names.includes(wanted) ? wanted : defaultAxisName(runs);
    if (isFirstOffer && chosen === wanted) {
      this.view.axis = axisFor(chosen, runs);
      this.view.zoom = zoomInUrl("zoom");
    }
    this.#changeAxis(chosen);
  }

  /**
   * Begins with this much smoothing, unless the URL says otherwise. The slider is dead if no series is noisy.
   * @param {number} defaultWeight
   * @param {{style: string}[]} shownSeries
   */
  offerSmoothing(defaultWeight, shownSeries) {
    this.view.smooth = smoothingInUrl() ?? defaultWeight;
    this.#smooth.disabled = !shownSeries.some((series) => series.style === "noisy");
    this.#show();
  }

  /**
   * @template {"smooth" | "log" | "outliers"} Name
   * @param {Name} name
   * @param {View[Name]} value
   */
  set(name, value) {
    this.view[name] = value;
    urlState.set(name, value);
    this.#show();
    this.onChange();
  }

  /** @param {Range | undefined} range Undefined zooms out. */
  zoom(range) {
    this.#setZoom(range);
    this.onChange();
  }

  /** @param {string} name */
  #changeAxis(name) {
    const { axis, zoom } = this.view;
    this.view.axis = axisFor(name, this.#runs);
    this.#setZoom(zoom && convertRange(zoom, axis, this.view.axis, this.#runs));
  }

  /** @param {Range | undefined} range */
  #setZoom(range) {
    const zoom = zoomWithin(range, wholeDomain(endOf(this.#runs, this.view.axis)));
    this.view.zoom = zoom;
    rememberZoom("zoom", zoom);
    this.#show();
  }

  #show() {
    const weight = this.#smooth.disabled ? 0 : this.view.smooth;
    this.#smooth.value = String(weight);
    this.#weight.value = String(weight);
    this.#axis.value = this.view.axis.name;
    this.#log.checked = this.view.log;
    this.#outliers.checked = this.view.outliers;
    this.#reset.disabled = !this.view.zoom;
  }
}
