// Light or dark: as the system is, unless the reader chooses the other.

import { byId, icon, unseen } from "./dom.js";
import { recall, remember } from "./storage.js";

export function offerThemes() {
  const [key, root, toggle] = ["corollary-theme", document.documentElement, byId("theme")];
  const system = matchMedia("(prefers-color-scheme: dark)");
  const apply = () => {
    const isDark = (recall(key) ?? (system.matches ? "dark" : "light")) === "dark";
    root.dataset.theme = isDark ? "dark" : "light";
    toggle.title = isDark ? "Use the light theme" : "Use the dark theme";
    toggle.replaceChildren(icon("M13.5 9.5A6 6 0 016.5 2.5a6 6 0 107 7z"), unseen(toggle.title));
  };
  toggle.addEventListener("click", () => {
    const wantsDark = root.dataset.theme !== "dark";
    remember(key, wantsDark === system.matches ? null : wantsDark ? "dark" : "light", true);
    apply();
  });
  system.addEventListener("change", apply);
  toggle.hidden = false;
  apply();
}
