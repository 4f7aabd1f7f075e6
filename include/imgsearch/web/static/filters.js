// The row of filters under the search box.

import { about } from "./api.js";
import { $, h, keepingFocus, redraw, withKey } from "./dom.js";
import { icon } from "./icons.js";
import { closingMenu, option, refreshMenu, toggleMenu } from "./menu.js";
import { byPicture, COUNTED, clearFilters, get, go, hasFilters, isFolded, isSafe, setSafe } from "./state.js";
import { date, number, readable, t, valueName } from "./words.js";

const CHOICES = {
  mode: ["", "text", "visual"],
  sort: ["", "imgTstamp,asc", "imgTstamp,desc", "matchingPages,desc", "imgWidth,desc"],
};
const FIXED_ORDER = {
  size: ["sm", "md", "lg"],
  color: "red orange yellow green teal blue purple pink brown black gray white bw".split(" "),
};
// Each of these filters is offered only where some results have that value.
const RARE_VALUES = { hasText: "true", foundIn: "pdf" };

const narrow = matchMedia("(max-width: 900px)");
let counts = {};

narrow.addEventListener("change", () => drawFilters());

function chosenValues(name) {
  const values = get(name).split(",");
  return values.map((value) => value.trim()).filter(Boolean);
}

/** `facets` has each filter's counts and `isExact`. It is null if they could not be counted. */
export function drawFilters(facets = counts) {
  counts = facets;
  const setFolded = (isOn) => go({ fold: isOn ? "" : "false" });
  const view = [
    about.vectors && !byPicture() && choiceChip("mode"),
    choiceChip("sort"),
    !get("annotate") && switchChip("fold", "layers", isFolded(), setFolded),
  ];
  const chips = [
    (get("from") || get("to")) && datesChip(),
    get("pageURL") && pageChip(),
    ...COUNTED.filter(isOffered).map((name) => menuChip(name, chosenValues(name), () => countedRows(name))),
    hasFilters() && h("button.quiet", { "data-key": "clearFilters", onclick: clearFilters }, t("clearFilters")),
    ...(narrow.matches ? view : []),
    switchChip("safeSearch", "shield", isSafe(), setSafe),
  ].filter(Boolean);
  // On a narrow screen the row scrolls sideways, so those in use stand above it.
  const inUse = chips.filter((chip) => narrow.matches && chip.matches(".active, .quiet"));
  const others = chips.filter((chip) => !inUse.includes(chip));
  const draw = () => {
    redraw($("view"), !narrow.matches && view);
    redraw($("in-use"), inUse);
    redraw($("filters"), others);
  };
  keepingFocus(draw, (lost) => withKey($("top"), lost.dataset.key) ?? $("filters").firstChild);
  refreshMenu();
}

function isOffered(name) {
  if (!(name in RARE_VALUES) || get(name)) return true;
  return counts?.[name]?.some(({ value }) => value === RARE_VALUES[name]);
}

function menuChip(name, values, makeRows) {
  const others = values.length > 1 ? ` +${values.length - 1}` : "";
  const label = values.length ? valueName(name, values[0]) + others : t(name);
  const attributes = {
    "data-key": name,
    "aria-haspopup": "true",
    "aria-label": values.length ? `${t(name)}: ${label}` : null,
    onclick: (event) => toggleMenu(event.currentTarget, t(name), makeRows),
  };
  return h(values.length ? "button.chip.active" : "button.chip", attributes, h("span.name", {}, label), icon("down"));
}

function choiceChip(name) {
  const row = (value) => {
    const choose = closingMenu(() => go({ [name]: value }));
    return option(value, valueName(name, value), get(name) === value, choose);
  };
  return menuChip(name, get(name) ? [get(name)] : [], () => CHOICES[name].map(row));
}

function switchChip(name, picture, isOn, set) {
  const attributes = { "data-key": name, role: "switch", "aria-checked": isOn, onclick: () => set(!isOn) };
  return h("button.chip.switch", attributes, icon(picture), t(name), h("span.knob"));
}

function removableChip(key, label, title, changes) {
  const attributes = { "data-key": key, title, onclick: () => go(changes) };
  return h("button.chip.active.removable", attributes, h("span.name", {}, label), icon("close"));
}

function datesChip() {
  const from = date(get("from"));
  const to = date(get("to"));
  let label = from === to ? from : `${from} – ${to}`;
  if (!from) label = t("until", { date: to });
  if (!to) label = t("since", { date: from });
  return removableChip("dates", label, t("anyTime"), { from: "", to: "" });
}

function pageChip() {
  const page = readable(get("pageURL"));
  return removableChip("pageURL", `${t("thePage")}: ${page.replace(/^\w+:\/\/(www\.)?/, "")}`, page, { pageURL: "" });
}

function countedRows(name) {
  const chosen = chosenValues(name);
  const countOf = new Map((counts?.[name] ?? []).map(({ value, count }) => [value, count]));
  const values = [...new Set([...countOf.keys(), ...chosen])];
  if (name in FIXED_ORDER) values.sort((a, b) => FIXED_ORDER[name].indexOf(a) - FIXED_ORDER[name].indexOf(b));
  const choose = (next) => go({ [name]: next.join(",") });
  const row = (value) => {
    const isOn = chosen.includes(value);
    const toggle = () => choose(isOn ? chosen.filter((other) => other !== value) : [...chosen, value]);
    return option(value, valueName(name, value), isOn, toggle, {
      before: name === "color" && h("span.swatch", { "data-color": value }),
      after: countOf.has(value) && h("span.tally", {}, !counts.isExact && "≈", number(countOf.get(value))),
    });
  };
  const whyEmpty = h("p.muted", {}, t(counts ? "noValues" : "noCounts"));
  return [
    h("div.rows.several", {}, values.length ? values.map(row) : whyEmpty),
    name === "siteSearch" && siteForm((site) => choose([...chosen, site])),
    chosen.length && h("footer", {}, h("button.quiet", { "data-key": "clear", onclick: () => choose([]) }, t("clear"))),
  ];
}

function siteForm(add) {
  const label = t("otherSite");
  const input = h("input", { "data-key": "other", placeholder: label, "aria-label": label, autocapitalize: "off" });
  const focused = document.activeElement;
  if (focused.dataset.key === "other") input.value = focused.value ?? ""; // the counts may arrive in mid-word
  const onsubmit = (event) => {
    event.preventDefault();
    const site = input.value.trim();
    input.value = "";
    if (site) add(site);
  };
  return h("form", { onsubmit }, input);
}
