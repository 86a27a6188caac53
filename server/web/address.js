// All that a view shows is decided by the address's fragment, such as `#/application?name=acme/shop`.

/** @typedef {Record<string, string | null | undefined>} Settings What is empty is left out. */

/** @param {string} [hash] */
export function address(hash = location.hash) {
  const [, path, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { path, params: new URLSearchParams(query) };
}

/** @param {string} path @param {Settings} [settings] */
export function href(path, settings = {}) {
  const given = Object.entries(settings).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const query = String(new URLSearchParams(given)).replaceAll("%2F", "/").replaceAll("%40", "@");
  return `#/${path}${query && "?"}${query}`;
}

/** This view with other settings, and from its first page unless they have a `cursor`. @param {Settings} changes */
export function here(changes) {
  const { path, params } = address();
  return href(path, { ...Object.fromEntries(params), cursor: null, ...changes });
}

/** Changes settings without a step in the browser's history, as typing should. @param {Settings} changes */
export function amend(changes) {
  history.replaceState(null, "", here(changes));
  dispatchEvent(new Event("hashchange"));
}

/** Reads settings, and remembers which, so that only what depends on a change is made again. */
export class Reader {
  /** @type {Map<string, string>} */
  #read = new Map();

  /** @param {string} name */
  get = (name) => {
    const value = address().params.get(name) ?? "";
    if (!this.#read.has(name)) this.#read.set(name, value);
    return value;
  };

  get isOutdated() {
    const { params } = address();
    return [...this.#read].some(([name, value]) => (params.get(name) ?? "") !== value);
  }
}
