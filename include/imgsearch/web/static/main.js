// Wires the page together. Whenever the address changes, each part draws itself from it.

import { openAdvanced } from "./advanced.js";
import { drawAnnotation, toggleAnnotation } from "./annotate.js";
import { about, download, url } from "./api.js";
import { $, h, hasModifier, icon, isTyping, toast } from "./dom.js";
import { drawFilters } from "./filters.js";
import { closeMenu, option, toggleMenu } from "./menu.js";
import { results, search } from "./results.js";
import { address, get, go, notify, onChange, searchParameters, startOver } from "./state.js";
import { openTrends } from "./trends.js";
import { drawExample, openUpload } from "./upload.js";
import { drawPosition, drawViewer } from "./viewer.js";
import { language, languages, site, t, translatePage } from "./words.js";

let drawnQuery = null;

function draw() {
  if (get("q") !== drawnQuery) $("q").value = drawnQuery = get("q");
  document.title = [get("q"), site.name ?? "imgsearch"].filter(Boolean).join(" – ");
  $("by-image").hidden = !about.vectors;
  search();
  drawExample();
  drawFilters();
  drawAnnotation();
  drawViewer();
}

function mainMenu() {
  const then = (action) => () => {
    closeMenu();
    action();
  };
  const speak = (code) => () => location.assign(address({ lang: code }));
  return [
    Object.entries(languages).map(([code, name]) => option(code, name, code === language, speak(code))),
    h("hr"),
    option("advanced", t("advanced"), null, then(openAdvanced)),
    option("help", t("help"), null, then(() => openAdvanced({ help: true }))),
    option("trends", t("trends"), null, then(openTrends)),
    option("annotate", t("annotate"), Boolean(get("annotate")), then(toggleAnnotation)),
    h("a.option", { href: "docs" }, icon("check"), t("api")),
    ["terms", "contact"].map((name) => site[name] && h("a.option", { href: site[name] }, icon("check"), t(name))),
  ];
}

function exportMenu() {
  const onclick = (event) => {
    event.preventDefault();
    closeMenu();
    download(event.currentTarget.href).catch((error) => toast(`${t("exportFailed")} ${error.message || t("tryLater")}`));
  };
  const link = (name, asked) => h("a.option", { href: url("export", { ...searchParameters(), ...asked }), onclick }, icon("download"), t(name));
  const pictures = [link("dataset", { format: "dataset" }), link("thumbnails", { format: "dataset", thumbnails: true }), link("warc", { format: "warc" })];
  const tooMany = results().total > about.maxZipped && h("p.muted", {}, t("tooManyZipped", { n: about.maxZipped }));
  return [["csv", "jsonl"].map((format) => link(format, { format })), h("hr"), tooMany || pictures];
}

const onClick = (id, action) => $(id).addEventListener("click", action);

translatePage();
$("search").addEventListener("submit", (event) => {
  event.preventDefault();
  const again = $("q").value.trim() === get("q");
  go({ q: $("q").value.trim() });
  if (again) search({ force: true });
  $("q").blur(); // puts a phone's keyboard away, and frees the keys for the results
});
onClick("clear", () => {
  $("q").value = "";
  $("q").focus();
});
onClick("home", (event) => {
  if (hasModifier(event)) return;
  event.preventDefault();
  $("q").value = "";
  startOver();
});
onClick("by-image", openUpload);
onClick("open-advanced", openAdvanced);
onClick("open-trends", openTrends);
onClick("open-menu", (event) => toggleMenu(event.currentTarget, t("menu"), mainMenu));
onClick("open-export", (event) => toggleMenu(event.currentTarget, t("export"), exportMenu));
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("mousedown", ({ target, offsetX: x, offsetY: y }) => {
    if (target === dialog && (x < 0 || y < 0 || x > dialog.offsetWidth || y > dialog.offsetHeight)) dialog.close();
  });
}
addEventListener("keydown", (event) => {
  const fromBox = event.target === $("q") && event.key === "ArrowDown";
  if ((isTyping(event) && !fromBox) || hasModifier(event) || document.querySelector("dialog[open]")) return;
  const inSight = () => [...$("grid").querySelectorAll(".tile > a")].find((link) => link.getBoundingClientRect().top >= $("top").getBoundingClientRect().bottom);
  const enters = fromBox || (event.target === document.body && ["ArrowRight", "ArrowDown"].includes(event.key));
  const target = event.key === "/" ? $("q") : enters && inSight();
  if (!target) return;
  event.preventDefault();
  target.focus();
});
addEventListener("about", draw);
addEventListener("results", drawPosition);
onChange(draw);
notify();
if (!location.search && matchMedia("(pointer: fine)").matches) $("q").focus();
