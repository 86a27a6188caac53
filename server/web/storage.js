// What the browser keeps for us.

/** Where a browser forbids storage, things last as long as the page. @type {Map<string, string>} */
const unstored = new Map();

/** @param {string} key */
export function recall(key) {
  try {
    return sessionStorage.getItem(key) ?? localStorage.getItem(key);
  } catch {
    return unstored.get(key) ?? null;
  }
}

/** @param {string} key @param {string | null} value @param {boolean} lasting Beyond this tab. */
export function remember(key, value, lasting) {
  try {
    sessionStorage.removeItem(key);
    localStorage.removeItem(key);
    if (value !== null) (lasting ? localStorage : sessionStorage).setItem(key, value);
  } catch {
    if (value === null) unstored.delete(key);
    else unstored.set(key, value);
  }
}
