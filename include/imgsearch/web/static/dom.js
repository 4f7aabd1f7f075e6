// Building elements. Archived text only ever becomes a text node or an attribute's value, never markup.

const SVG = "http://www.w3.org/2000/svg";

export const $ = (id) => document.getElementById(id);

/** Makes an element: `h("button.chip", {onclick}, "text")`. What is false or missing is left out. */
export function h(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = tag.startsWith("svg:") ? document.createElementNS(SVG, tag.slice(4)) : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  return fill(element, children);
}

function setAttribute(element, name, value) {
  if (name.startsWith("on")) {
    element.addEventListener(name.slice(2), value);
  } else if (name === "style") {
    for (const [property, setting] of Object.entries(value)) element.style.setProperty(property, setting);
  } else if (value != null && (value !== false || name.startsWith("aria-"))) {
    element.setAttribute(name, value);
  }
}

/** Replaces an element's children, and returns the element. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

// A control that is replaced between press and release loses its click, so a redraw waits for the release.
const postponed = new Map();
let pressed = null;

function press(event) {
  pressed = event.target;
}

function release() {
  pressed = null;
  setTimeout(() => {
    for (const [container, children] of [...postponed]) redraw(container, children);
  });
}

addEventListener("pointerdown", press, true);
for (const type of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(type, release, true);

/** Fills `container` again, and gives the focus back to the control with the same `data-key`. */
export function redraw(container, ...children) {
  if (container.contains(pressed)) {
    postponed.set(container, children);
    return;
  }
  postponed.delete(container);
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(container, children);
  if (key) withKey(container, key)?.focus({ preventScroll: true });
}

export const withKey = (container, key) => container.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Runs `change`. If that takes the focused control away, the element that `findHeir` returns gets the focus. */
export function keepingFocus(change, findHeir) {
  const focused = document.activeElement;
  change();
  const isLost = document.activeElement === document.body || !document.activeElement.checkVisibility();
  if (focused !== document.body && isLost) findHeir(focused)?.focus({ preventScroll: true });
}

/** Returns the first `count` of `rows` and a button for the others, or all rows if that would hide only one. */
export function shortened(rows, count, label) {
  if (rows.length <= count + 1) return rows;
  const showRest = () => {
    holder.replaceWith(...rows.slice(count));
    rows[count].tabIndex = -1;
    rows[count].focus();
  };
  const holder = h(rows[0].localName, {}, h("button.quiet", { onclick: showRest }, label));
  return [...rows.slice(0, count), holder];
}

/** Makes a link within the page. A plain click calls `follow`, and the browser handles one for a new tab. */
export function pageLink(spec, href, follow, ...children) {
  const onclick = (event) => {
    if (hasModifier(event) || event.shiftKey) return;
    event.preventDefault();
    follow();
  };
  return h(spec, { href, onclick }, children);
}

export const isTyping = (event) => event.target.matches("input, textarea, select");
export const hasModifier = (event) => event.ctrlKey || event.metaKey || event.altKey;
