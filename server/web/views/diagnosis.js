// Conflicts by their cause, and the components that best explain the failures.

import { h } from "../dom.js";
import { filters, propertyField, propertyNames } from "../fields.js";
import { count, number, percent } from "../format.js";
import { applicationLink, combination, evidence, proofLink } from "../links.js";
import { region } from "../region.js";
import { statusBadge } from "../status.js";
import { empty, growingList, heading, hint, meter, table, tabs, tiles } from "../widgets.js";

/** @type {import("../main.js").View} */
export function conflicts() {
  const causes = region(async ({ ask, setting }) => {
    const { cells, items } = await ask("/v1/conflicts", { property: setting("property") });
    if (!cells) return h("div", "card", empty("No conflicts", "No evidence makes a status both passed and failed."));
    const list = growingList("causes", items, cause, 20);
    list.className = "causes";
    return [
      h(
        "p",
        "about",
        `${count(cells, "status is", "statuses are")} in conflict, from ${count(items.length, "cause")}.`,
      ),
      list,
      hint(
        "Run the doubtful side again under the same source, or retract it. If both are right, an attribute of the property is wrong: see `corollary backtest`.",
      ),
    ];
  });
  return [
    heading("Conflicts", "Nothing follows from a conflict, and it keeps a gate shut."),
    filters(propertyField("All")),
    causes,
  ];
}

/** @param {Schema["CitedResult"]} result */
function cited(result) {
  const claim = [
    statusBadge(result.status, "observed"),
    h("b", {}, result.property),
    proofLink(result.combination, result.property, combination(result.combination)),
  ];
  return h("div", "cited", h("p", "claim", claim), h("p", {}, evidence(result)));
}

/** @param {Schema["Cause"]} cause */
function cause(cause) {
  const [unlisted, unnamed] = [cause.opposed_by - cause.opposing.length, cause.applications - cause.examples.length];
  const examples = cause.examples.map((name, at) => [at ? ", " : ": ", applicationLink(name, cause.property)]);
  return h(
    "li",
    "card",
    h(
      "div",
      "sides",
      h("div", {}, h("h2", "label", "This result"), cited(cause)),
      h(
        "div",
        {},
        h("h2", "label", "Is opposed by"),
        cause.opposing.map(cited),
        unlisted > 0 && hint(`${count(unlisted, "result")} not listed`),
      ),
    ),
    h(
      "p",
      "reach",
      `${count(cause.cells, "status", "statuses")} in ${count(cause.applications, "application")}`,
      examples,
      unnamed > 0 && examples.length > 0 && ` and ${number(unnamed)} more`,
      cause.rules.map((rule) => [" ", h("span", "tag", rule)]),
    ),
  );
}

/** @type {import("../main.js").View} */
export function suspects() {
  /** The one that fails most, chosen once so that a live update does not turn the page. @type {string | undefined} */
  let worst;
  const list = region(async ({ ask, setting }) => {
    const [chosen, names] = [setting("property"), await propertyNames(ask)];
    if (!chosen && !names.includes(worst ?? "")) {
      worst = (await ask("/v1/summary", {})).items.toSorted((a, b) => b.failed - a.failed)[0]?.property;
    }
    const property = chosen || worst;
    if (!property)
      return h("div", "card", empty("No properties yet", "Load properties and results with `corollary load FILE`."));
    const { failures, unexplained, items } = await ask("/v1/suspects", { property });
    const rows = table("Suspects", items, [
      [
        "Components",
        (row) => [
          combination(row.combination, true),
          row.always_with.length > 0 &&
            h(
              "p",
              "muted",
              "always with ",
              row.always_with.map((each, at) => [at > 0 && ", ", combination(each, true)]),
            ),
        ],
        "wide",
      ],
      ["Newly explains", (row) => h("span", "unbroken", meter(row.explains / failures), number(row.explains))],
      ["Failed", (row) => row.failed, "number"],
      ["Passed", (row) => row.passed, "number"],
    ]);
    const nothing = failures
      ? empty("No suspect stands out", "More results, passes too, would tell the components apart.")
      : empty("Nothing has failed", "There is no failed result for this property. Choose another above.");
    return [
      tabs(
        "Property",
        "property",
        property,
        names.map((name) => [name, name]),
      ),
      failures > 0 &&
        tiles([
          ["Failed results", failures],
          ["Explained", percent(1 - unexplained / failures)],
          ["Unexplained", unexplained],
        ]),
      h("div", "card flush", items.length ? rows : nothing),
    ];
  });
  return [
    heading(
      "Suspects",
      "Small sets of components that best explain the observed failures. They are leads, and decide nothing.",
    ),
    list,
  ];
}
