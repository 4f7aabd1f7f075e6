// The justified grid: rows that fill the width, each as near one height as its pictures allow.

import { gradeButtons } from "./annotate.js";
import { thumbnail } from "./api.js";
import { $, h, hasModifier, icon } from "./dom.js";
import { address, go } from "./state.js";
import { siteOf, t, titleOf } from "./words.js";

const grid = $("grid");
const NARROWEST = 0.75; // or no title fits under it
const WIDEST = 1.8; // or a 256 px thumbnail blurs
const MOST_CROPPED = 0.13; // a picture further from its tile's shape is shown whole

export const tileOf = (digest) => grid.querySelector(`[data-digest="${CSS.escape(digest)}"]`);
export const clearGrid = () => grid.replaceChildren();

/** By a picture, its copies come first. `before` is the item that these follow. */
export function addTiles(items, before) {
  const heading = (item, at) => item.isCopy !== (items[at - 1] ?? before)?.isCopy && h("li.heading", {}, h("h2", {}, t(item.isCopy ? "thisPicture" : "similarPictures")));
  grid.append(...items.flatMap((item, at) => [heading(item, at), tile(item)]).filter(Boolean));
  layOut();
}

function tile(item) {
  const ratio = item.imgWidth / item.imgHeight;
  const shape = Math.min(WIDEST, Math.max(NARROWEST, ratio));
  const fit = Math.max(item.imgWidth, item.imgHeight) < 130 ? "small" : Math.abs(Math.log(shape / ratio)) < MOST_CROPPED ? "" : "whole";
  const settle = (event) => event.target.classList.add(event.type === "load" ? "loaded" : "broken");
  const open = (event) => {
    if (hasModifier(event) || event.shiftKey) return;
    event.preventDefault();
    go({ image: item.imgDigest }, { entry: { fromGrid: true } });
  };
  return h(
    "li.tile",
    { "data-digest": item.imgDigest, "data-shape": shape },
    h(
      "a",
      { href: address({ image: item.imgDigest }), onclick: open },
      h(
        "span.frame",
        { "data-fit": fit },
        h("img", { loading: "lazy", decoding: "async", alt: "", src: thumbnail(item.imgDigest), onload: settle, onerror: settle }),
        item.versions > 1 && h("span.badge", {}, icon("layers"), t("versions", { n: item.versions })),
        h("span.badge.pixels", { "aria-hidden": true }, `${item.imgWidth} × ${item.imgHeight}`),
      ),
      h("span.title", { dir: "auto" }, titleOf(item)),
      h("span.origin", {}, h("span.name", {}, item.match?.site || siteOf(item)), h("span", {}, item.match?.year ?? item.imgTstamp.slice(0, 4))),
    ),
    gradeButtons(item.imgDigest),
  );
}

function layOut() {
  const width = Math.floor(grid.getBoundingClientRect().width) - 0.5;
  const gap = parseFloat(getComputedStyle(grid).columnGap);
  const target = width < 600 ? 145 : 180;
  const height = (row) => (width - gap * (row.length - 1)) / row.reduce((sum, each) => sum + Number(each.dataset.shape), 0);
  const miss = (row) => Math.abs(Math.log(height(row) / target));
  const place = (row, size) => {
    for (const each of row) {
      each.style.width = `${size * each.dataset.shape}px`;
      each.style.setProperty("--height", `${Math.round(size)}px`);
    }
  };
  let row = [];
  const end = () => place(row, height(row) < target * 1.2 ? height(row) : target);
  for (const each of grid.querySelectorAll(".tile")) {
    const isFirst = each.previousElementSibling?.matches(".heading");
    if (isFirst || (row.length && miss(row) <= miss([...row, each]))) {
      isFirst ? end() : place(row, height(row));
      row = [];
    }
    row.push(each);
  }
  end();
}

/** The tile that an arrow key leads to. */
function neighbour(from, key) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[key];
  const sibling = (each) => (step > 0 ? each.nextElementSibling : each.previousElementSibling);
  const following = (each) => (sibling(each)?.matches(".heading") ? sibling(sibling(each)) : sibling(each));
  if (!step || key === "ArrowLeft" || key === "ArrowRight") return step && following(from);
  const distance = (each) => Math.abs(each.offsetLeft + each.offsetWidth / 2 - from.offsetLeft - from.offsetWidth / 2);
  let best = null;
  for (let each = following(from); each && (!best || each.offsetTop === best.offsetTop); each = following(each)) {
    if (each.offsetTop !== from.offsetTop && (!best || distance(each) < distance(best))) best = each;
  }
  return best;
}

grid.addEventListener("keydown", (event) => {
  const next = !hasModifier(event) && neighbour(event.target.closest(".tile"), event.key);
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
});

let laidOutWidth;
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width !== laidOutWidth) requestAnimationFrame(layOut);
  laidOutWidth = contentRect.width;
}).observe(grid);
