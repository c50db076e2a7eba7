// Helpers for any page: elements, menus, downloads and printing.

/** @typedef {Node | string | null | undefined | false} Child Those that are absent or false are left out. */

/**
 * A new element, with these properties and children. Text stays text: it is never read as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    // Firefox before 119 has no properties such as `ariaLabel`.
    if (name.startsWith("aria")) node.setAttribute(name.replace("aria", "aria-").toLowerCase(), String(value));
    else Reflect.set(node, name, value);
  }
  for (const child of children) {
    if (child) node.append(child);
  }
  return node;
}

/**
 * A name as children, with a place to break the line after each slash and underscore.
 * @param {string} name
 */
export function breakable(name) {
  const parts = name.match(/[^/_]*[/_]+|[^/_]+/g) ?? [];
  return parts.flatMap((part) => [element("wbr"), part]).slice(1);
}

/**
 * The element that matches a selector, where the page's template is sure to have one.
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => Kind} kind Its class, such as `HTMLInputElement`.
 * @returns {Kind}
 */
export function find(parent, selector, kind) {
  const found = parent.querySelector(selector);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${kind.name} at ${selector}`);
}

/**
 * Every element of a class that matches a selector.
 * @template {Element} Kind
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => Kind} kind
 * @returns {Kind[]}
 */
export function findAll(parent, selector, kind) {
  const matches = [];
  for (const found of parent.querySelectorAll(selector)) {
    if (found instanceof kind) matches.push(found);
  }
  return matches;
}

// A menu is a `<details class="menu">`. It closes on Escape, and on a press outside it.

function openMenus() {
  return findAll(document, ".menu[open]", HTMLDetailsElement);
}

/** @param {PointerEvent} event */
function closeOnPressOutside(event) {
  const pressed = event.composedPath();
  for (const menu of openMenus()) {
    if (!pressed.includes(menu)) menu.open = false;
  }
}

/** @param {KeyboardEvent} event */
function closeOnEscape(event) {
  if (event.key !== "Escape") return;
  for (const menu of openMenus()) {
    if (menu.contains(document.activeElement)) find(menu, "summary", HTMLElement).focus();
    menu.open = false;
  }
}

export function watchMenus() {
  document.addEventListener("pointerdown", closeOnPressOutside);
  document.addEventListener("keydown", closeOnEscape);
}

// Downloads and the clipboard.

const KEEP_FILE_MILLISECONDS = 60_000;
const SHOW_COPIED_MILLISECONDS = 1500;

/**
 * Saves what a URL holds, under a name that any file system accepts.
 * @param {string} name
 * @param {string} url
 */
export function downloadUrl(name, url) {
  const fileName = name.replace(/[^\p{L}\p{N}._-]+/gu, "-");
  element("a", { href: url, download: fileName }).click();
}

/**
 * Saves text as a file.
 * @param {string} name
 * @param {string} text
 * @param {string} mediaType
 */
export function download(name, text, mediaType) {
  const url = URL.createObjectURL(new Blob([text], { type: mediaType }));
  downloadUrl(name, url);
  setTimeout(() => URL.revokeObjectURL(url), KEEP_FILE_MILLISECONDS);
}

/**
 * Puts text on the clipboard, and says so on the button that was pressed.
 * @param {string} text
 * @param {HTMLElement} button
 */
export async function copy(text, button) {
  const label = button.dataset.label ?? button.textContent;
  button.dataset.label = label;
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    download("copied.txt", text, "text/plain"); // a page served over plain HTTP has no clipboard
  }
  setTimeout(() => {
    button.textContent = label;
  }, SHOW_COPIED_MILLISECONDS);
}

// A Markdown table scrolls sideways before it breaks a number. CSS alone would break `2e-5` and `0.91 ± 0.02`.

const PROSE_TABLES = ":is(.write-up, .prose) table:not(.numbers)";
const A_WORD = /\p{L}{2}/u;
const LONGEST_UNBROKEN = 20; // letters of a cell that has words

export function keepFiguresWhole() {
  for (const cell of findAll(document, `${PROSE_TABLES} td`, HTMLElement)) {
    const text = cell.textContent.trim();
    const isSentence = text.length > LONGEST_UNBROKEN && A_WORD.test(text);
    cell.classList.add(isSentence ? "sentence" : "unbroken");
  }
}

// A table that is too wide for paper is printed in parts, each with the columns that name its rows.

// About 690 pixels fit on A4 or Letter, where print.css makes a table about 60% as wide as on screen.
const WIDEST_ON_SCREEN = 1150;

/** Call this last, so that whatever else prepares a table for print has run before it is copied. */
export function printWideTablesInParts() {
  addEventListener("beforeprint", () => {
    for (const table of findAll(document, `table.numbers, ${PROSE_TABLES}`, HTMLTableElement)) splitIfWide(table);
  });
  addEventListener("afterprint", () => {
    for (const part of document.querySelectorAll(".printed-part")) part.remove();
    for (const table of document.querySelectorAll(".printed-in-parts")) table.classList.remove("printed-in-parts");
  });
}

/** @param {HTMLTableElement} table */
function splitIfWide(table) {
  const widths = leastWidths(table);
  const lastRow = table.rows[table.rows.length - 1];
  const namingCount = (lastRow?.querySelector("th")?.cellIndex ?? 0) + 1;
  const parts = columnsOfParts(widths, namingCount);
  if (parts.length <= 1) return;
  table.after(...parts.map((columns) => copyOf(table, columns)));
  table.classList.add("printed-in-parts");
}

/**
 * What each column needs, whatever the window's width.
 * @param {HTMLTableElement} table
 */
function leastWidths(table) {
  table.style.width = "min-content";
  const widths = [...(table.rows[0]?.cells ?? [])].map((cell) => cell.offsetWidth);
  table.style.width = "";
  return widths;
}

/**
 * The indices of each part's columns. All parts begin with the first `namingCount`.
 * @param {number[]} widths
 * @param {number} namingCount
 */
function columnsOfParts(widths, namingCount) {
  const widthOf = (/** @type {number[]} */ columns) => columns.reduce((sum, column) => sum + widths[column], 0);
  const columns = [...widths.keys()];
  const naming = columns.slice(0, namingCount);
  /** @type {number[][]} */
  const parts = [];
  for (const column of columns.slice(namingCount)) {
    if (widths[column] === 0) continue; // it is hidden
    const part = parts.at(-1);
    if (part && widthOf([...part, column]) <= WIDEST_ON_SCREEN) part.push(column);
    else parts.push([...naming, column]);
  }
  return parts;
}

/**
 * @param {HTMLTableElement} table
 * @param {number[]} columns
 */
function copyOf(table, columns) {
  const part = /** @type {HTMLTableElement} */ (table.cloneNode(true));
  part.classList.add("printed-part");
  for (const row of part.rows) {
    row.replaceChildren(...[...row.cells].filter((cell) => columns.includes(cell.cellIndex)));
  }
  return part;
}
