// The small sample of a line that stands beside its name.

/** @import { Look, Style } from "./types.js" */

/** @type {Record<string, string>} */
const SHAPE_PATHS = {
  circle: "M8 5a3 3 0 106 0 3 3 0 10-6 0",
  square: "M8 2h6v6H8z",
  diamond: "M11 1l4 4-4 4-4-4z",
  cross: "M10 1h2v3h3v2h-3v3h-2V6H7V4h3z",
};

/**
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** @param {{look: Look, style?: Style}} line */
export function swatch({ look, style }) {
  const hasDots = style === "dots";
  const stroke = {
    stroke: look.colour,
    "stroke-width": hasDots ? "1.2" : "2",
    "stroke-dasharray": look.dash.join(" "),
  };
  const image = svgElement("svg", { class: "swatch", viewBox: "0 0 22 10", "aria-hidden": "true" });
  image.append(svgElement("path", { d: "M0 5h22", ...stroke }));
  if (hasDots) image.append(svgElement("path", { d: SHAPE_PATHS[look.shape], fill: look.colour }));
  return image;
}

/**
 * Fills in the legend that the page has laid out, in order.
 * @param {HTMLElement} figure
 * @param {{look: Look, style: Style}[]} lines
 */
export function fillLegend(figure, lines) {
  const places = figure.querySelectorAll("i.swatch");
  for (const [index, place] of places.entries()) place.replaceWith(swatch(lines[index]));
}
