// The view is kept in the URL's query, so that a link or a reload reproduces it.

// Browsers limit how often the URL may change, and a slider would exceed that.
const MILLISECONDS_BETWEEN_WRITES = 100;

const query = new URLSearchParams(location.search);
let isWaitingToWrite = false;

function write() {
  const url = new URL(location.href);
  url.search = query.toString();
  if (url.href !== location.href) history.replaceState(null, "", url);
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
  addEventListener("popstate", write); // going back from an anchor brings up the URL of an older view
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
};
