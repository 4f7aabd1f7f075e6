// The icons, as paths on a grid of 24 by 24.

import { h } from "./dom.js";

const PATHS = {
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
  words: "M5 7h14M5 12h14M5 17h8",
  appearance:
    "M2.5 12C5 7.5 8 6 12 6s7 1.5 9.5 6c-2.5 4.5-5.5 6-9.5 6s-7-1.5-9.5-6zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  clock: "M12 4a8 8 0 1 0 0 16 8 8 0 0 0 0-16zM12 8v4l3 2",
};

export function icon(name) {
  const path = h("svg:path", { d: PATHS[name] });
  return h(`svg:svg.icon.icon-${name}`, { viewBox: "0 0 24 24", "aria-hidden": true }, path);
}

/** Makes a round button that shows only an icon. */
export function iconButton(name, label, onclick) {
  return h("button.round", { type: "button", "aria-label": label, title: label, onclick }, icon(name));
}
