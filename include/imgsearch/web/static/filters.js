// The row of filters under the search box.

import { about } from "./api.js";
import { $, h, icon, redraw } from "./dom.js";
import { closeMenu, option, refreshMenu, toggleMenu } from "./menu.js";
import { FILTERS, byPicture, chosen, cleared, get, go, isFolded, isSafe, setSafe } from "./state.js";
import { date, number, t, valueName } from "./words.js";

const COUNTED = ["siteSearch", "collection", "type", "size", "kind", "color", "hasText"];
const SINGLE = {
  mode: ["", "text", "visual"],
  sort: ["", "imgTstamp,asc", "imgTstamp,desc", "matchingPages,desc", "imgWidth,desc"],
};
const FIXED_ORDER = {
  size: ["sm", "md", "lg"],
  color: "red orange yellow green teal blue purple pink brown black gray white bw".split(" "),
};

const narrow = matchMedia("(max-width: 900px)");
let counts = {};

narrow.addEventListener("change", () => drawFilters());

export const hasFilters = () => FILTERS.some(get);
export const clearFilters = () => go(cleared(FILTERS));

/** `facets` is null if they could not be counted. */
export function drawFilters(facets = counts) {
  counts = facets;
  const folding = !get("annotate") && switchChip("fold", "layers", isFolded(), (on) => go({ fold: on ? "" : "false" }));
  const view = [about.vectors && !byPicture() && singleChip("mode"), singleChip("sort"), folding];
  const chips = [
    (get("from") || get("to")) && datesChip(),
    ...COUNTED.filter(isOffered).map((name) => menuChip(name, chosen(name), () => countedRows(name))),
    hasFilters() && h("button.quiet", { onclick: clearFilters }, t("clearFilters")),
    ...(narrow.matches ? view : []),
    switchChip("safeSearch", "shield", isSafe(), setSafe),
  ].filter(Boolean);
  // On a narrow screen the row scrolls sideways, so those in use stand above it.
  const inUse = narrow.matches ? chips.filter((chip) => chip.matches(".active, .quiet")) : [];
  redraw($("view"), !narrow.matches && view);
  redraw($("in-use"), inUse);
  redraw($("filters"), chips.filter((chip) => !inUse.includes(chip)));
  refreshMenu();
}

/** Drawn words are a filter only where some results have them. */
const isOffered = (name) => name !== "hasText" || get(name) || counts?.[name]?.some(({ value }) => value === "true");

function menuChip(name, values, rows) {
  const label = values.length ? valueName(name, values[0]) + (values.length > 1 ? ` +${values.length - 1}` : "") : t(name);
  const attributes = {
    "data-key": name,
    "aria-haspopup": "true",
    "aria-label": values.length ? `${t(name)}: ${label}` : null,
    onclick: (event) => toggleMenu(event.currentTarget, t(name), rows),
  };
  return h(values.length ? "button.chip.active" : "button.chip", attributes, h("span.name", {}, label), icon("down"));
}

function singleChip(name) {
  const pick = (value) => () => {
    closeMenu();
    go({ [name]: value });
  };
  const rows = () => SINGLE[name].map((value) => option(value, valueName(name, value), get(name) === value, pick(value)));
  return menuChip(name, get(name) ? [get(name)] : [], rows);
}

function switchChip(name, picture, on, set) {
  const attributes = { "data-key": name, role: "switch", "aria-checked": on, onclick: () => set(!on) };
  return h("button.chip.switch", attributes, icon(picture), t(name), h("span.knob"));
}

function datesChip() {
  const [from, to] = [date(get("from")), date(get("to"))];
  const range = from === to ? from : `${from} – ${to}`;
  const label = from && to ? range : t(from ? "since" : "until", { date: from || to });
  const attributes = { title: t("anyTime"), onclick: () => go({ from: "", to: "" }) };
  return h("button.chip.active", attributes, label, icon("close"));
}

function countedRows(name) {
  const picked = chosen(name);
  const found = new Map((counts?.[name] ?? []).map(({ value, count }) => [value, count]));
  const values = [...new Set([...found.keys(), ...picked])];
  if (name in FIXED_ORDER) values.sort((a, b) => FIXED_ORDER[name].indexOf(a) - FIXED_ORDER[name].indexOf(b));
  const set = (next) => go({ [name]: next.join(",") });
  const rows = values.map((value) => {
    const on = picked.includes(value);
    return option(value, valueName(name, value), on, () => set(on ? picked.filter((each) => each !== value) : [...picked, value]), {
      before: name === "color" && h("span.swatch", { "data-color": value }),
      after: found.has(value) && h("span.tally", {}, number(found.get(value))),
    });
  });
  return [
    h("div.rows.several", {}, rows.length ? rows : h("p.muted", {}, t(counts ? "noValues" : "noCounts"))),
    name === "siteSearch" && siteInput((site) => set([...picked, site])),
    picked.length && h("footer", {}, h("button.quiet", { onclick: () => set([]) }, t("clear"))),
  ];
}

function siteInput(add) {
  const input = h("input", { "data-key": "other", placeholder: t("otherSite"), "aria-label": t("otherSite"), autocapitalize: "off" });
  input.value = document.activeElement.dataset.key === "other" ? document.activeElement.value : ""; // counts may arrive mid-word
  const onsubmit = (event) => {
    event.preventDefault();
    const site = input.value.trim();
    input.value = "";
    if (site) add(site);
  };
  return h("form", { onsubmit }, input);
}
