// A bar for each year, for the search's histogram and for an image's history.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { counted, number } from "./words.js";

const FEWEST_BARS = 8;
const MOST_BARS = 60; // beyond it, as with a capture dated 1970 by mistake, empty years are left out

/** `unit` is the key of the text for a count. `isLit` and `onPick` are given a year. */
export function bars(counts, { unit, isExact = true, isLit, onPick }) {
  const countOf = new Map(counts.map(({ value, count }) => [Number(value), count]));
  const largest = Math.max(...countOf.values());
  const bar = (year) => {
    const count = countOf.get(year) ?? 0;
    const attributes = {
      "data-key": year,
      "aria-label": `${year}: ${counted(unit, count, isExact)}`,
      "aria-pressed": isLit(year),
      "aria-disabled": !count,
      tabindex: count ? null : -1,
      onclick: (event) => onPick(year, event),
    };
    const tally = h("span.tally", {}, !isExact && "≈", number(count));
    const column = h("span.column", { style: { "--share": count / largest } }, tally);
    return h("button.year", attributes, column, h("span.label", {}, String(year)));
  };
  const years = yearsAround([...countOf.keys()]);
  return scroller(h("div.bars", { "data-crowd": crowding(years) }, years.map(bar)));
}

function yearsAround(years) {
  const last = Math.max(...years);
  const first = Math.min(...years, last - FEWEST_BARS + 1);
  if (last - first >= MOST_BARS) return years;
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

function crowding(years) {
  if (years.length > 24) return "high";
  return years.length > FEWEST_BARS ? "some" : "";
}

/** On a phone the bars scroll sideways, and an arrow shows on each side that hides some. */
function scroller(strip) {
  const arrow = (side, direction) => {
    const onclick = () => strip.scrollBy({ left: 0.7 * direction * strip.clientWidth, behavior: "smooth" });
    return h(`span.arrow.${side}`, { hidden: "", onclick }, icon(side));
  };
  const earlier = arrow("left", -1);
  const later = arrow("right", 1);
  const showArrows = () => {
    const scrolls = getComputedStyle(strip).overflowX === "auto";
    earlier.hidden = !scrolls || strip.scrollLeft < 4;
    later.hidden = !scrolls || strip.scrollLeft + strip.clientWidth > strip.scrollWidth - 4;
  };
  strip.addEventListener("scroll", showArrows);
  new ResizeObserver(showArrows).observe(strip);
  return h("div.scroller", {}, strip, earlier, later);
}
