// The one popover that every drop-down uses. On a phone it is a sheet at the bottom.

import { $, h, keepingFocus, redraw } from "./dom.js";
import { icon } from "./icons.js";
import { t } from "./words.js";

const menu = $("menu");
let opened = null; // the key of the button that opened it, its title, and the function that makes its rows
let dismissedKey = null; // a press on the open menu's own button closes it before the click arrives

const isOpen = () => menu.matches(":popover-open");
const opener = () => $(opened.key) ?? document.querySelector(`[aria-haspopup][data-key="${opened.key}"]`);

export function toggleMenu(button, title, makeRows) {
  const key = button.dataset.key ?? button.id;
  if (dismissedKey === key) {
    dismissedKey = null;
    return;
  }
  opened = { key, title, makeRows };
  menu.showPopover();
  refreshMenu();
  const box = button.getBoundingClientRect();
  menu.style.setProperty("--top", `${box.bottom + 6}px`);
  menu.style.setProperty("--left", `${Math.max(8, Math.min(box.left, innerWidth - menu.offsetWidth - 24))}px`);
  menu.querySelector(".option")?.focus();
}

export function refreshMenu() {
  if (!isOpen()) return;
  const done = h("button.quiet", { "data-key": "done", onclick: closeMenu }, t("done"));
  menu.setAttribute("aria-label", opened.title);
  keepingFocus(
    () => redraw(menu, h("header", {}, h("h2", {}, opened.title), done), opened.makeRows()),
    () => menu.querySelector(".option") ?? opener(),
  );
}

export function closeMenu() {
  menu.hidePopover();
  opener()?.focus({ preventScroll: true });
}

/** Returns a handler that closes the menu and then does `action`. */
export const closingMenu = (action) => () => {
  closeMenu();
  action();
};

/** Makes a row that is on, off or, with null, neither. `before` and `after` stand beside its name. */
export function option(key, name, isOn, onclick, { before, after } = {}) {
  const attributes = { "data-key": key, "aria-pressed": isOn, onclick };
  return h("button.option", attributes, icon("check"), before, h("span.name", {}, name), after);
}

function isLeaving(event) {
  const stops = [...menu.querySelectorAll("a, button, input")].filter((control) => control.checkVisibility());
  return event.key === "Escape" || (event.key === "Tab" && event.target === stops.at(event.shiftKey ? 0 : -1));
}

menu.addEventListener("keydown", (event) => {
  if (isLeaving(event)) closeMenu();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const rows = [...menu.querySelectorAll(".option, input")];
  rows.at((rows.indexOf(document.activeElement) + step) % rows.length)?.focus();
});
addEventListener("pointerdown", (event) => {
  dismissedKey = isOpen() && opener()?.contains(event.target) ? opened.key : null;
});
