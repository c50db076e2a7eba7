// The view is kept in the URL's query, so that a link or a reload reproduces it.

// Browsers limit how often the URL may change, and a slider would exceed that.
const MILLISECONDS_BETWEEN_WRITES = 100;

const query = new URLSearchParams(location.search);
let isWaitingToWrite = false;

/** @type {Map<string, () => void>} The keys that Back and Forward change, with what to do then. */
const followersByKey = new Map();

function currentUrl() {
  const url = new URL(location.href);
  url.search = query.toString();
  return url.href;
}

function write() {
  if (currentUrl() !== location.href) history.replaceState(null, "", currentUrl());
}

/** Back brings up the URL of an older view. Only the followed keys are taken from it. */
function followHistory() {
  const older = new URLSearchParams(location.search);
  for (const [key, follow] of followersByKey) {
    const value = older.get(key) ?? "";
    if (value === urlState.get(key)) continue;
    urlState.set(key, value);
    follow();
  }
  write();
}

function writeSoon() {
  if (isWaitingToWrite) return;
  write();
  isWaitingToWrite = true;
  setTimeout(() => {
    isWaitingToWrite = false;
    write();
  }, MILLISECONDS_BETWEEN_WRITES);
}

/** Sees to it that Back finds the URL and the page alike. */
export function keepUrlInStep() {
  addEventListener("click", write, { capture: true }); // a link may be followed while a write is waiting
  addEventListener("popstate", followHistory);
}

export const urlState = {
  /** @param {string} key */
  has(key) {
    return query.has(key);
  },

  /**
   * The first value under a key, or "" if there is none.
   * @param {string} key
   */
  get(key) {
    return query.get(key) ?? "";
  },

  /**
   * The whole number under a key, or 0 if there is none.
   * @param {string} key
   */
  count(key) {
    return Math.max(0, Number.parseInt(query.get(key) ?? "", 10) || 0);
  },

  /** @param {string} key */
  all(key) {
    return query.getAll(key);
  },

  /**
   * Replaces what is under a key. `true` is written as 1; `false` and "" leave the key out.
   * @param {string} key
   * @param {string | number | boolean | string[]} values
   */
  set(key, values) {
    query.delete(key);
    for (const value of [values].flat()) {
      if (value === true) query.append(key, "1");
      else if (value !== "" && value !== false) query.append(key, String(value));
    }
    writeSoon();
  },

  /**
   * Sets a key in a new entry of the browser's history, so that Back undoes the change. See `follow`.
   * @param {string} key
   * @param {string} value
   */
  push(key, value) {
    write();
    history.pushState(null, "");
    urlState.set(key, value);
    write();
  },

  /**
   * Lets Back and Forward change a key.
   * @param {string} key
   * @param {() => void} onChange
   */
  follow(key, onChange) {
    followersByKey.set(key, onChange);
  },
};
