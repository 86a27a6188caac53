// The parts that views are made of.

import { here } from "./address.js";
import { button, h, icon, nodes, unseen } from "./dom.js";
import { number, prose, sentence } from "./format.js";

/** @import { Content } from "./dom.js" */

/** @param {Content} title @param {Content} [about] @param {[string, string]} [above] The label and address of the view above. */
export function heading(title, about, above) {
  const crumb = above && h("a", { class: "crumb", href: above[1] }, icon("M10 3L5 8l5 5"), above[0]);
  return h("div", "heading", crumb, h("h1", { tabindex: -1 }, title), about && h("p", "muted", about));
}

/** @param {Content} title @param {Content[]} content */
export const card = (title, ...content) => h("section", "card", h("h2", {}, title), content);

/** Says why there is nothing, and what to do. @param {string} title @param {string} advice @param {Content} [more] */
export const empty = (title, advice, more) =>
  h("div", "empty", h("p", "title", title), h("p", {}, prose(advice)), more);

/** @param {string} message The server's. */
export const notice = (message) => h("p", "notice", prose(sentence(message)));

/** @param {string} text */
export const hint = (text) => h("p", "hint", prose(text));

/** @param {[label: string, value: Content, detail?: Content][]} figures */
export function tiles(figures) {
  const tile = (/** @type {typeof figures[0]} */ [label, value, detail]) =>
    h(
      "div",
      "tile",
      h("dt", {}, label),
      h("dd", "figure", typeof value === "number" ? number(value) : value),
      detail && h("dd", "muted", detail),
    );
  return h("dl", "tiles", figures.map(tile));
}

/** @param {number} share From 0 to 1. */
export function meter(share) {
  const fill = h("span");
  fill.style.width = `${share * 100}%`;
  return h("span", { class: "meter", "aria-hidden": "true" }, fill);
}

/** What is wider than the page scrolls within it, also by keyboard. @param {string} label @param {Content} content */
export const scroller = (label, content) =>
  h("div", { class: "scroller", role: "group", "aria-label": label, tabindex: 0, "data-key": label }, content);

/**
 * A column with nothing in it is left out. At a phone's width each row becomes a list of its cells.
 * @template Row
 * @param {string} label
 * @param {readonly Row[]} rows
 * @param {[title: string, cell: (row: Row, at: number) => Content, look?: "number" | "wide"][]} columns
 */
export function table(label, rows, columns) {
  const filled = columns.flatMap(([title, cell, look]) => {
    const cells = rows.map(cell).map((content) => {
      const shown = nodes(typeof content === "number" ? number(content) : content);
      return h("td", { class: look, "data-title": title }, shown.some(Boolean) && h("div", {}, shown));
    });
    return cells.some((each) => each.firstChild)
      ? [{ head: h("th", { scope: "col", class: look }, title), cells }]
      : [];
  });
  const head = filled.map((column) => column.head);
  const body = rows.map((_, at) =>
    h(
      "tr",
      {},
      filled.map((column) => column.cells[at]),
    ),
  );
  return scroller(
    label,
    h("table", "rows", h("caption", "unseen", label), h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/** @param {{next?: string | null, previous?: string | null}} page @param {string} cursor The page's own. */
export function pager({ next, previous }, cursor) {
  /** @param {string} label @param {string | null} to */
  const step = (label, to) => h("a", { class: "button", href: here({ cursor: to }), "data-key": label }, label);
  const steps = [
    cursor && previous !== null && step("First", null),
    previous && step("Previous", previous),
    next && step("Next", next),
  ];
  return steps.some(Boolean) && h("nav", { class: "pager", "aria-label": "Pages" }, steps);
}

/** Links that choose one setting's value. @param {string} label @param {string} name @param {string} chosen @param {[string, Content][]} choices */
export function tabs(label, name, chosen, choices) {
  const tab = (/** @type {[string, Content]} */ [value, text]) =>
    h(
      "a",
      { href: here({ [name]: value }), "aria-current": value === chosen && "true", "data-key": `${name}=${value}` },
      text,
    );
  return h("nav", { class: "tabs", "aria-label": label }, choices.map(tab));
}

const SHOWN_AT_ONCE = 100;

/** What the reader has opened or closed, so that a live update leaves it so. @type {Map<string, number>} */
export const unfolded = new Map();

/**
 * A list that grows on demand.
 * @template Item
 * @param {string} key
 * @param {readonly Item[]} items
 * @param {(item: Item) => HTMLElement} make An `li`.
 */
export function growingList(key, items, make, step = SHOWN_AT_ONCE) {
  const list = h("ul");
  let shown = 0;
  const more = h(
    "li",
    "more",
    button({ class: "quiet", "data-key": `more ${key}` }, "Show more", () => {
      unfolded.set(`more ${key}`, shown + step);
      const first = grow(shown + step);
      first.tabIndex = -1;
      first.focus();
    }),
  );
  /** @param {number} length */
  function grow(length) {
    const added = items.slice(shown, length).map(make);
    more.remove();
    shown = length;
    list.append(...added, ...(shown < items.length ? [more] : []));
    return added[0];
  }
  grow(unfolded.get(`more ${key}`) ?? step);
  return list;
}

/**
 * A node of a tree. What is below it is made when it is first opened, because a proof can share a step many times.
 * @param {{key: string, name: string, isOpen: boolean}} node
 * @param {Content} content
 * @param {(() => HTMLElement) | false} below
 */
export function branch({ key, name, isOpen }, content, below) {
  if (!below) return h("li", {}, h("div", "node", h("span", "leaf"), h("div", {}, content)));
  /** @type {HTMLElement | undefined} */
  let made;
  const toggle = button({ class: "toggle", "data-key": key }, [icon("M6 3.5L10.5 8 6 12.5"), unseen(name)], () => {
    unfolded.set(key, Number(!isOpen));
    show(!isOpen);
  });
  const item = h("li", {}, h("div", "node", toggle, h("div", {}, content)));
  const show = (/** @type {boolean} */ wanted) => {
    isOpen = wanted;
    toggle.setAttribute("aria-expanded", String(isOpen));
    if (isOpen) item.append((made ??= below()));
    else made?.remove();
  };
  show(Boolean(unfolded.get(key) ?? isOpen));
  return item;
}

/** @param {Content} roots */
export const tree = (roots) => h("ul", "tree", roots);
