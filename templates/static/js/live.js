// Added by `serve` only, as a plain script. Reloads the page when the site is rebuilt, and shows what is wrong meanwhile.
(() => {
  "use strict";

  const POLL_MILLISECONDS = 500;
  const TYPING_PAUSE_MILLISECONDS = 1000; // a key that is pressed during a reload is lost
  const FOCUSABLE = "a, button, input, select, summary, [tabindex]";
  const SERVER_STOPPED = "The preview server has stopped.";
  const PAGE_GONE = "This page is no longer part of the site. It will be reloaded if it comes back.";
  const VIEW_KEY = `preview:${location.pathname}`;
  const TIME_UNITS = [
    { name: "d", seconds: 86_400 },
    { name: "h", seconds: 3_600 },
    { name: "min", seconds: 60 },
  ];

  const shownVersion = document.currentScript?.dataset.version;
  const folds = [...document.querySelectorAll("details")].filter((fold) => !fold.matches(".menu"));
  const banner = addBanner();

  function addBanner() {
    const paragraph = document.createElement("p");
    paragraph.id = "preview-problem";
    paragraph.className = "callout warning";
    paragraph.hidden = true;
    paragraph.setAttribute("role", "status");
    paragraph.style.cssText =
      "position: fixed; inset: auto 1rem 0.5rem; z-index: 9; max-width: none; white-space: pre-wrap";
    document.body.append(paragraph);
    return paragraph;
  }

  /** @param {string} problem Empty if all is well. */
  function showProblem(problem) {
    if (banner.textContent === problem) return;
    banner.textContent = problem;
    banner.hidden = problem === "";
  }

  /**
   * A fold's summary without its counts, which change as the run goes on.
   * @param {HTMLDetailsElement} fold
   */
  function foldName(fold) {
    const summary = fold.querySelector("summary")?.textContent ?? "";
    return summary.replace(/[\d,]+/g, "");
  }

  /**
   * The elements that can take the focus and are called as this one is.
   * @param {string} name
   */
  function namesakes(name) {
    return [...document.querySelectorAll(FOCUSABLE)].filter((element) => nameOf(element) === name);
  }

  /** @param {Element} element */
  function nameOf(element) {
    const names = ["id", "name", "href"].map((attribute) => element.getAttribute(attribute));
    return [element.tagName, ...names].join(" ");
  }

  /** @typedef {{name: string, index: number, typed?: {text: string, start: number, end: number}}} Focus */

  /** @returns {Focus} */
  function currentFocus() {
    const element = document.activeElement ?? document.body;
    const name = nameOf(element);
    const index = namesakes(name).indexOf(element);
    if (!(element instanceof HTMLInputElement) || element.selectionStart === null) return { name, index };
    return {
      name,
      index,
      typed: { text: element.value, start: element.selectionStart, end: element.selectionEnd ?? 0 },
    };
  }

  /** @param {Focus} focus */
  function restoreFocus({ name, index, typed }) {
    const element = namesakes(name)[index];
    if (!(element instanceof HTMLElement)) return;
    element.closest(".menu > div")?.parentElement?.setAttribute("open", "");
    element.focus({ preventScroll: true });
    if (!typed || !(element instanceof HTMLInputElement)) return;
    if (element.value !== typed.text) {
      element.value = typed.text;
      element.dispatchEvent(new Event("input"));
    }
    element.setSelectionRange(typed.start, typed.end);
  }

  /** The controls are in the URL, which a reload keeps. The folds, the scroll position and the focus are not. */
  function reloadKeepingView() {
    const open = folds.filter((fold) => fold.open).map(foldName);
    sessionStorage.setItem(VIEW_KEY, JSON.stringify({ top: scrollY, open, focus: currentFocus() }));
    location.reload();
  }

  function restoreView() {
    const stored = sessionStorage.getItem(VIEW_KEY);
    if (stored === null) return;
    sessionStorage.removeItem(VIEW_KEY);
    const view = JSON.parse(stored);
    for (const fold of folds) fold.open = view.open.includes(foldName(fold));
    addEventListener("load", () => {
      restoreFocus(view.focus);
      scrollTo(0, view.top);
    });
  }

  /** @param {number} seconds */
  function ago(seconds) {
    for (const unit of TIME_UNITS) {
      if (seconds >= unit.seconds) return `${Math.floor(seconds / unit.seconds)} ${unit.name} ago`;
    }
    return "under a minute ago";
  }

  /** A built page never compares with the present. Here, each of its times is followed by its age. */
  function showAges() {
    for (const time of document.querySelectorAll("time")) {
      const age = time.parentElement?.querySelector(".age");
      const text = ago((Date.now() - Date.parse(time.dateTime)) / 1000);
      if (age && age.textContent !== text) age.textContent = text;
    }
  }

  let lastInputTime = -Infinity;
  addEventListener("input", (event) => {
    lastInputTime = event.timeStamp;
  });

  let wasStopped = false;
  let versionWithoutPage = "";

  /** Whether the server has a newer copy of this page. Throws if it doesn't answer. */
  async function isOutdated() {
    const response = await fetch("/preview/status");
    const status = await response.json();
    const version = String(status.version);
    // A restarted server counts its builds from the start, so its versions mean nothing.
    if (!wasStopped && version === shownVersion) {
      showProblem(status.problem);
      return false;
    }
    if (version === versionWithoutPage) return false;

    // Reloading a page that is gone would leave the browser on an error, with no script to bring it back.
    const page = await fetch(location.pathname, { method: "HEAD" });
    if (page.ok) return true;
    versionWithoutPage = version;
    showProblem(`${PAGE_GONE}\n${status.problem}`.trim());
    return false;
  }

  async function poll() {
    showAges();
    try {
      if ((await isOutdated()) && performance.now() - lastInputTime > TYPING_PAUSE_MILLISECONDS) {
        reloadKeepingView();
        return;
      }
    } catch {
      wasStopped = true;
      versionWithoutPage = "";
      showProblem(SERVER_STOPPED);
    }
    setTimeout(poll, POLL_MILLISECONDS);
  }

  restoreView();
  poll();
})();
