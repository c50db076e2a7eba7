// A run's page: its charts, what is folded away, and the downloads.
import { saveChart } from "../charts/saving.js";
import { address } from "../core/address.js";
import { data, THIS_RUN } from "../core/data.js";
import { copy, download } from "../core/download.js";
import { find, findAll } from "../core/element.js";
import { pages } from "../core/pages.js";
import { addRunCharts } from "./charts.js";
import { runAsCsv } from "./csv.js";

const ROWS_AT_ONCE = 100;

/**
 * Acts on a click, if the page has this button.
 * @param {string} id
 * @param {(button: HTMLElement) => void} act
 */
function onClick(id, act) {
  const button = document.getElementById(id);
  button?.addEventListener("click", () => act(button));
}

/** Shows as many further evaluations as the address asks for, and more at each press of the button. */
function watchMoreEvaluations() {
  const button = document.getElementById("more-evaluations");
  if (!button) return;
  const laterRows = findAll(document, ".evaluations .later", HTMLElement);
  const show = () => {
    const count = address.count("more") * ROWS_AT_ONCE;
    for (const row of laterRows.slice(0, count)) row.classList.remove("later");
    button.hidden = count >= laterRows.length;
  };
  button.addEventListener("click", () => {
    address.set("more", address.count("more") + 1);
    show();
  });
  show();
}

function scrollToRecommendedEvaluation() {
  const mark = document.querySelector(".evaluations td.text b") ?? document.querySelector(".evaluations .best");
  const row = mark?.closest("tr");
  const box = row?.closest(".scroll");
  if (row && box) box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

/** The other series are folded away unless the address opens them, and can be searched if they are many. */
function watchOtherSeries() {
  const fold = document.getElementById("rest");
  if (!(fold instanceof HTMLDetailsElement)) return;
  fold.open = address.has("rest");
  fold.addEventListener("toggle", () => address.set("rest", fold.open));

  const search = document.getElementById("find-series");
  if (!(search instanceof HTMLInputElement)) return;
  search.addEventListener("input", () => {
    for (const figure of findAll(fold, "figure", HTMLElement)) {
      const caption = find(figure, "figcaption", HTMLElement).textContent;
      figure.hidden = !caption.toLowerCase().includes(search.value.toLowerCase());
    }
  });
}

pages.run = () => {
  onClick("copy-snippet", (button) => copy(find(document, "#snippet", HTMLElement).textContent, button));
  watchMoreEvaluations();
  scrollToRecommendedEvaluation();

  const run = data.runs.get(THIS_RUN);
  if (!run || run.charts.length === 0) return;
  const { charts, view } = addRunCharts(run);
  watchOtherSeries();
  const name = find(document, "h1", HTMLElement).textContent;
  onClick("download-csv", () => download(`${name}.csv`, runAsCsv(run, view), "text/csv"));
  onClick("download-image", () => saveChart(charts[0], "png", "training-curves.png"));
};
