// Fields that stand for the address's settings.

import { address, amend } from "./address.js";
import { ask } from "./api.js";
import { h } from "./dom.js";
import { region } from "./region.js";

/** @import { Content } from "./dom.js" */
/** @import { Ask } from "./region.js" */
/** @typedef {(typed: string) => Promise<string[]>} Suggest */

const TYPING_MS = 120;
const SUGGESTIONS = 20;

/** @param {string} name */
const valueOf = (name) => address().params.get(name) ?? "";

/** After the browser's back button, or a link. */
export function syncFields() {
  for (const field of /** @type {NodeListOf<HTMLInputElement>} */ (document.querySelectorAll("[data-setting]"))) {
    const value = valueOf(field.name);
    // What is being typed is ahead of the address.
    if (field.dataset.setting !== value) field.value = field.dataset.setting = value;
  }
}

/** @param {HTMLInputElement | HTMLSelectElement} field */
function commit(field) {
  if (!field.isConnected || field.dataset.setting === field.value) return;
  field.dataset.setting = field.value;
  amend({ [field.name]: field.value });
}

/** @template {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Field @param {Field} field */
export function bound(field) {
  field.value = field.dataset.setting = valueOf(field.name);
  return field;
}

/** @param {string} label @param {Content} field */
const labelled = (label, field) => h("label", "field", h("span", {}, label), field);

/**
 * @param {string} label
 * @param {string} name
 * @param {{placeholder?: string, suggest?: Suggest, isEager?: boolean}} [options] An eager one applies as it is typed.
 */
export function textField(label, name, { placeholder, suggest, isEager = true } = {}) {
  const list = suggest && h("datalist", { id: `${name}-suggestions` });
  const input = bound(
    h("input", {
      type: "search",
      name,
      placeholder,
      list: list?.id,
      autocomplete: "off",
      autocapitalize: "off",
      spellcheck: "false",
    }),
  );
  let timer = 0;
  const offer = async () => {
    const typed = input.value;
    // A region says so if the server is away.
    const names = (await suggest?.(typed).catch(() => [])) ?? [];
    if (typed === input.value) list?.replaceChildren(...names.map((value) => h("option", { value })));
  };
  input.addEventListener("focus", offer, { once: true });
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      if (isEager || !input.value) commit(input);
      offer();
    }, TYPING_MS);
  });
  input.addEventListener("change", () => commit(input));
  return [labelled(label, input), list];
}

/** @param {string} label @param {string} name @param {[value: string, text: string][]} choices */
export function selectField(label, name, choices) {
  const options = choices.map(([value, text]) => h("option", { value }, text));
  const select = bound(h("select", { name, "data-key": name }, options));
  select.addEventListener("change", () => commit(select));
  return labelled(label, select);
}

/** Any application has a cell for each. @param {Ask} ask */
export async function propertyNames(ask) {
  const [row] = (await ask("/v1/applications", { limit: 1 })).items;
  return (row ? row.cells : (await ask("/v1/summary", {})).items).map(({ property }) => property);
}

/** @param {string} none What choosing none means. */
export function propertyField(none) {
  return region(async ({ ask, preview }) => {
    preview(selectField("Property", "property", [["", none]]));
    const names = await propertyNames(ask);
    return selectField("Property", "property", [
      ["", none],
      ...names.map((name) => /** @type {[string, string]} */ ([name, name])),
    ]);
  });
}

/** @param {Content[]} fields */
export function filters(...fields) {
  const form = h("form", { class: "filters", role: "search" }, fields);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    form.querySelectorAll("input").forEach(commit);
  });
  return form;
}

/** @type {Record<"applications" | "components" | "tenants", Suggest>} */
export const suggest = {
  applications: async (search) =>
    (await ask("/v1/applications", { search, limit: SUGGESTIONS })).items.map((row) => row.application),
  components: async (search) =>
    (await ask("/v1/components", { search, limit: SUGGESTIONS })).items.map((row) => row.component),
  tenants: async (search) => (await ask("/v1/tenants", { search, limit: SUGGESTIONS })).items.map((row) => row.tenant),
};
