// The images that the user has ticked, each with the capture that was on screen. They are kept in this browser.

import { about } from "./api.js";
import { toast } from "./dialogs.js";
import { $, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { get } from "./state.js";
import { Stored } from "./storage.js";
import { number, t } from "./words.js";

const announce = () => dispatchEvent(new Event("selected"));
const stored = new Stored("selection", {}, announce); // each digest's capture, in the order of ticking

const isSelected = (digest) => digest in stored.value;
export const selected = () => Object.entries(stored.value).map(([digest, capture]) => ({ digest, capture }));

/** Returns the API's parameters for these entries. Safe search is off, since the user chose each one. */
export function selectionParameters(entries) {
  return {
    digests: entries.map((entry) => entry.digest).join(","),
    capture: entries.map((entry) => entry.capture).join(","),
    safeSearch: "off",
  };
}

function save(captures) {
  if (!stored.save(captures)) toast(t("selectionNotSaved"));
}

export const clearSelection = () => save({});

export function toggleSelected(item) {
  const captures = { ...stored.value };
  if (isSelected(item.imgDigest)) delete captures[item.imgDigest];
  else if (selected().length >= about.maxSelected) toast(t("selectionFull", { n: about.maxSelected }));
  else captures[item.imgDigest] = item.shown.capture;
  save(captures);
}

/** Makes the control that ticks an image. */
export function tick(spec, item, ...children) {
  const attributes = {
    role: "checkbox",
    "aria-checked": isSelected(item.imgDigest),
    "aria-label": t("select"),
    "data-key": "select",
    "data-selects": item.imgDigest,
    title: t("select"),
    onclick: () => toggleSelected(item),
  };
  return h(spec, attributes, icon("check"), children);
}

export function drawSelection() {
  const count = selected().length;
  for (const control of document.querySelectorAll("[data-selects]")) {
    control.ariaChecked = isSelected(control.dataset.selects);
  }
  document.body.classList.toggle("selecting", count > 0);
  document.body.classList.toggle("listing-selection", Boolean(get("selection")));
  const button = $("open-selection");
  button.hidden = !count || Boolean(get("selection"));
  button.ariaLabel = t("selected", { n: count });
  fill(button, icon("check"), h("span", {}, t("selection")), number(count));
}
