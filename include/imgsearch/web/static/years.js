// The histogram of years, which is also the date filter.

import { bars } from "./bars.js";
import { $, h, redraw } from "./dom.js";
import { get, go } from "./state.js";
import { t } from "./words.js";

const section = $("years");
let dragStart = null; // a year
let isTouch = matchMedia("(pointer: coarse)").matches; // whether the last press was a finger's

const allBars = () => [...section.querySelectorAll(".year")];
const chosenYears = () => ({ from: Number(get("from").slice(0, 4)), to: Number(get("to").slice(0, 4)) });
const choose = (...years) => go({ from: String(Math.min(...years)), to: String(Math.max(...years)) });

export function drawYears(counts, isExact = true) {
  section.hidden = !counts.length;
  if (!counts.length) return;
  const { from, to } = chosenYears();
  const isLit = (year) => Boolean(from || to) && year >= from && year <= (to || Infinity);
  const hint = isTouch && from && from === to && counts.length > 1 && h("p.hint", {}, t("tapForRange"));
  redraw(section, bars(counts, { unit: "images", isExact, isLit, onPick: pick }), hint);
  section.title = t("yearsHelp");
  const strip = section.querySelector(".bars");
  const firstLit = section.querySelector('[aria-pressed="true"]');
  if (firstLit) strip.scrollLeft = firstLit.offsetLeft - strip.clientWidth / 2;
}

/** A finger can neither hold Shift nor drag, since the bars scroll. So its second tap ends a range. */
function pick(year, event) {
  const { from, to } = chosenYears();
  const isOneYear = from && from === to;
  if (isOneYear && year === from) go({ from: "", to: "" });
  else if ((event.shiftKey && (from || to)) || (isTouch && isOneYear)) choose(from || to, to || from, year);
  else if (event.currentTarget.ariaDisabled !== "true") choose(year);
}

function yearAt({ clientX }) {
  const bar = allBars().find((candidate) => clientX < candidate.getBoundingClientRect().right) ?? allBars().at(-1);
  return Number(bar.dataset.key);
}

function endDrag() {
  dragStart = null;
  for (const bar of allBars()) bar.classList.remove("dragged");
}

section.addEventListener("pointerdown", (event) => {
  isTouch = event.pointerType === "touch";
  if (event.button === 0 && event.target.closest(".year")) dragStart = yearAt(event);
});
addEventListener("pointermove", (event) => {
  if (!dragStart) return;
  const [first, last] = [dragStart, yearAt(event)].sort();
  for (const bar of allBars()) bar.classList.toggle("dragged", bar.dataset.key >= first && bar.dataset.key <= last);
});
addEventListener("pointerup", (event) => {
  if (!dragStart) return;
  if (yearAt(event) !== dragStart) choose(dragStart, yearAt(event));
  endDrag();
});
addEventListener("pointercancel", endDrag);
