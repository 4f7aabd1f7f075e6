// Wires the page together. Whenever the address changes, each part draws itself from it.

import { openAdvanced } from "./advanced.js";
import { drawAnnotation, toggleAnnotation } from "./annotate.js";
import { about } from "./api.js";
import { ask } from "./dialogs.js";
import { $, h, hasModifier, isTyping } from "./dom.js";
import { exportRows } from "./exports.js";
import { drawFilters } from "./filters.js";
import { firstTileInSight } from "./grid.js";
import { icon } from "./icons.js";
import { closingMenu, option, toggleMenu } from "./menu.js";
import { search } from "./results.js";
import { clearSelection, drawSelection, selected } from "./selection.js";
import { address, get, go, notify, onChange, startOver } from "./state.js";
import { drawTrends, openTrends } from "./trends.js";
import { drawExample, openUpload } from "./upload.js";
import { drawPosition, drawViewer } from "./viewer.js";
import { language, languages, site, t, translatePage } from "./words.js";

function draw() {
  const subject = get("selection") ? t("selection") : get("q");
  document.title = [subject, site.name ?? "imgsearch"].filter(Boolean).join(" – ");
  $("by-image").hidden = !about.vectors;
  search();
  drawSelection();
  drawExample();
  drawFilters();
  drawAnnotation();
  drawTrends();
  drawViewer();
}

function mainMenu() {
  const speak = (code) => () => location.assign(address({ lang: code }));
  const action = (key, onclick, isOn = null) => option(key, t(key), isOn, closingMenu(onclick));
  const link = (key, href) => href && h("a.option", { href }, icon("check"), t(key));
  return [
    Object.entries(languages).map(([code, name]) => option(code, name, code === language, speak(code))),
    h("hr"),
    action("advanced", openAdvanced),
    action("help", () => openAdvanced({ atTips: true })),
    action("trends", openTrends),
    action("annotate", toggleAnnotation, Boolean(get("annotate"))),
    link("api", "docs"),
    link("terms", site.terms),
    link("contact", site.contact),
  ];
}

function submitSearch(event) {
  event.preventDefault();
  const isRepeat = $("q").value.trim() === get("q") && !get("selection");
  go({ q: $("q").value.trim() });
  if (isRepeat) search({ force: true });
  $("q").blur(); // puts a phone's keyboard away, and frees the keys for the results
}

function showSelection(isShown) {
  go({ selection: isShown ? "on" : "" });
  $("count").focus({ preventScroll: true });
}

async function confirmClearSelection() {
  const question = h("p", {}, t("selected", { n: selected().length }));
  if (!(await ask(t("clearSelection"), question, { clear: t("clear") }))) return;
  clearSelection();
  showSelection(false);
}

function onKey(event) {
  if (hasModifier(event) || document.querySelector("dialog[open]")) return;
  if (event.key === "/" && !isTyping(event)) {
    event.preventDefault();
    $("q").focus();
    return;
  }
  const isAboveGrid = event.target === document.body || event.target === $("count");
  const entersGrid =
    event.key === "ArrowDown" ? isAboveGrid || event.target === $("q") : isAboveGrid && event.key === "ArrowRight";
  const tile = entersGrid && firstTileInSight();
  if (!tile) return;
  event.preventDefault();
  tile.querySelector("a").focus();
}

const CLICKS = {
  clear() {
    $("q").value = "";
    $("q").focus();
  },
  home(event) {
    if (hasModifier(event)) return;
    event.preventDefault();
    $("q").value = "";
    startOver();
  },
  "by-image": openUpload,
  "open-advanced": () => openAdvanced(),
  "open-trends": openTrends,
  "open-menu": (event) => toggleMenu(event.currentTarget, t("menu"), mainMenu),
  "open-export": (event) => toggleMenu(event.currentTarget, t("export"), exportRows),
  "open-selection": () => showSelection(true),
  "close-selection": () => showSelection(false),
  "clear-selection": confirmClearSelection,
};

translatePage();
for (const [id, onclick] of Object.entries(CLICKS)) $(id).addEventListener("click", onclick);
$("search").addEventListener("submit", submitSearch);
addEventListener("keydown", onKey);
addEventListener("about", draw);
addEventListener("results", drawPosition);
addEventListener("selected", drawSelection);
onChange(draw);
notify();
if (!location.search && matchMedia("(pointer: fine)").matches) $("q").focus();
