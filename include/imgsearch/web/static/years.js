// The histogram of years, which is also the date filter.

import { $, h, redraw } from "./dom.js";
import { get, go } from "./state.js";
import { number, t } from "./words.js";

const FEWEST_BARS = 8;
const MOST_BARS = 60; // beyond it, as with a capture dated 1970 by mistake, empty years are left out
const section = $("years");
let anchor = null; // the year where a drag began

/** A bar for each year. `unit` is the message for a count, and `inRange` says which are lit. */
export function bars(counts, unit, inRange, onclick) {
  const found = new Map(counts.map(({ value, count }) => [Number(value), count]));
  const [last, most] = [Math.max(...found.keys()), Math.max(...found.values())];
  const first = Math.min(...found.keys(), last - FEWEST_BARS + 1);
  const years = last - first < MOST_BARS ? Array.from({ length: last - first + 1 }, (_, at) => first + at) : [...found.keys()];
  const bar = (year) => {
    const count = found.get(year) ?? 0;
    const label = `${year}: ${t(unit, { n: count })}`;
    return h(
      "button.year",
      { "data-key": year, "aria-label": label, "aria-pressed": inRange(year), "aria-disabled": !count, onclick: (event) => onclick(year, event) },
      h("span.column", { style: { "--share": count / most } }, h("span.tally", {}, number(count))),
      h("span.label", {}, String(year)),
    );
  };
  return h("div.bars", { "data-crowd": years.length > 24 ? "high" : years.length > 8 ? "some" : "" }, years.map(bar));
}

export function drawYears(counts) {
  section.hidden = !counts.length;
  if (!counts.length) return;
  const [from, to] = range();
  redraw(section, bars(counts, "images", (year) => Boolean(from || to) && year >= from && year <= (to || Infinity), pick));
  const [strip, lit] = [section.firstChild, section.querySelector('[aria-pressed="true"]')]; // a phone's scrolls sideways
  if (lit) strip.scrollLeft = lit.offsetLeft - strip.clientWidth / 2;
  section.title = t("yearsHelp");
}

const range = () => ["from", "to"].map((name) => Number(get(name).slice(0, 4)));
const choose = (...years) => go({ from: String(Math.min(...years)), to: String(Math.max(...years)) });

function pick(year, event) {
  const [from, to] = range();
  if (event.shiftKey && (from || to)) choose(from || to, to || from, year);
  else if (from === year && to === year) go({ from: "", to: "" });
  else if (event.currentTarget.ariaDisabled !== "true") choose(year);
}

function yearAt(event) {
  const all = [...section.querySelectorAll(".year")];
  return Number((all.find((bar) => event.clientX < bar.getBoundingClientRect().right) ?? all.at(-1)).dataset.key);
}

function endDrag() {
  anchor = null;
  section.querySelectorAll(".dragged").forEach((bar) => bar.classList.remove("dragged"));
}

section.addEventListener("pointerdown", (event) => {
  if (event.button === 0 && event.target.closest(".year")) anchor = yearAt(event);
});
addEventListener("pointermove", (event) => {
  if (!anchor) return;
  const year = yearAt(event);
  for (const bar of section.querySelectorAll(".year")) {
    bar.classList.toggle("dragged", (bar.dataset.key - anchor) * (bar.dataset.key - year) <= 0);
  }
});
addEventListener("pointerup", (event) => {
  if (anchor && yearAt(event) !== anchor) choose(anchor, yearAt(event));
  if (anchor) endDrag();
});
addEventListener("pointercancel", endDrag);
