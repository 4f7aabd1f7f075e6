// Building elements. Archived text only ever becomes a text node or an attribute's value, never markup.

export const $ = (id) => document.getElementById(id);

/** `h("button.chip", {onclick}, "text")`. Attributes and children that are false or missing are left out. */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = tag.startsWith("svg:") ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4)) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach(([key, each]) => element.style.setProperty(key, each));
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l4.5 4.5",
  close: "M6 6l12 12M18 6L6 18",
  camera: "M4 8h3.5L9 5.5h6L16.5 8H20v11H4zM12 10a3.2 3.2 0 1 0 0 6.4 3.2 3.2 0 0 0 0-6.4z",
  sliders: "M4 7h9M17 7h3M4 17h3M11 17h9M15 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM9 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  more: "M12 4.5v1M12 11.5v1M12 18.5v1",
  down: "M7 10l5 5 5-5",
  left: "M15 5l-7 7 7 7",
  right: "M9 5l7 7-7 7",
  check: "M5 12.5l4.5 4.5L19 7.5",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  image: "M4 5h16v14H4zM4 16l5-5 4 4 2.5-2.5L20 17M15.5 8.5v.5",
  layers: "M4 9h12v11H4zM8 5h12v11",
  link: "M10 14l4-4M8.5 11.5l-2.5 2.5a2.9 2.9 0 0 0 4 4l2.5-2.5M11.5 8.5L14 6a2.9 2.9 0 0 1 4 4l-2.5 2.5",
  external: "M10 5H5v14h14v-5M14 4h6v6M20 4l-9 9",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  shield: "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6z",
  trend: "M4 18l5-6 4 3 7-9",
  flag: "M6 21V4h12l-3 4.5 3 4.5H6",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.2",
};

export const icon = (name) => h(`svg:svg.icon.icon-${name}`, { viewBox: "0 0 24 24", "aria-hidden": true }, h("svg:path", { d: ICONS[name] }));

// A control that is replaced between press and release loses its click, so a redraw waits for the release.
const postponed = new Map();
let pressed = null;

function release() {
  pressed = null;
  setTimeout(() => [...postponed].forEach(([container, children]) => redraw(container, children)));
}

addEventListener("pointerdown", (event) => (pressed = event.target), true);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, release, true);

/** Redraws `container` and gives the focus back to the control with the same `data-key`. */
export function redraw(container, ...children) {
  if (container.contains(pressed)) return void postponed.set(container, children);
  postponed.delete(container);
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(container, children);
  if (key) container.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

let toastTimer;

export function toast(text) {
  clearTimeout(toastTimer);
  fill($("toast"), text).hidePopover();
  $("toast").showPopover();
  toastTimer = setTimeout(() => $("toast").hidePopover(), 2000 + 50 * text.length);
}

export const isTyping = (event) => event.target.matches("input, textarea, select");
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
