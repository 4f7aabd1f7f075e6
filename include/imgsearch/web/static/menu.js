// The one popover that every drop-down uses. On a phone it is a sheet at the bottom.

import { $, h, icon, redraw } from "./dom.js";
import { t } from "./words.js";

const menu = $("menu");
let open = null; // the key of the button that opened it, its title, and what draws its rows
let dismissed = null; // a press on the open menu's own button closes it before the click arrives

export function toggleMenu(button, title, rows) {
  const key = button.dataset.key ?? button.id;
  if (dismissed === key) return void (dismissed = null);
  open = { key, title, rows };
  menu.showPopover();
  refreshMenu();
  const box = button.getBoundingClientRect();
  menu.style.setProperty("--top", `${box.bottom + 6}px`);
  menu.style.setProperty("--left", `${Math.max(8, Math.min(box.left, innerWidth - menu.offsetWidth - 24))}px`);
  menu.querySelector(".option")?.focus();
}

export function refreshMenu() {
  if (!menu.matches(":popover-open")) return;
  const done = h("button.quiet", { onclick: closeMenu }, t("done"));
  menu.setAttribute("aria-label", open.title);
  redraw(menu, h("header", {}, h("h2", {}, open.title), done), open.rows());
}

export function closeMenu() {
  menu.hidePopover();
  opener()?.focus({ preventScroll: true });
}

/** A row that is on or off. `extra` goes before and after its name. */
export function option(key, name, on, onclick, extra = {}) {
  const attributes = { "data-key": key, "aria-pressed": on, onclick };
  return h("button.option", attributes, icon("check"), extra.before, h("span.name", {}, name), extra.after);
}

const opener = () => $(open.key) ?? document.querySelector(`[aria-haspopup][data-key="${open.key}"]`);

menu.setAttribute("role", "group");
addEventListener("pointerdown", (event) => {
  dismissed = menu.matches(":popover-open") && opener()?.contains(event.target) ? open.key : null;
});
menu.addEventListener("keydown", (event) => {
  const rows = [...menu.querySelectorAll(".option, input")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...menu.querySelectorAll("a, button, input")].filter((each) => each.checkVisibility());
  if (event.key === "Escape" || (event.key === "Tab" && event.target === stops.at(event.shiftKey ? 0 : -1))) closeMenu();
  if (!step) return;
  event.preventDefault();
  rows.at((rows.indexOf(document.activeElement) + step) % rows.length)?.focus();
});
