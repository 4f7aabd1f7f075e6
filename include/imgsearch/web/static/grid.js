// The justified grid: rows that fill the width, each as near one height as its pictures allow.

import { gradeButtons } from "./annotate.js";
import { thumbnail } from "./api.js";
import { $, h, hasModifier, pageLink } from "./dom.js";
import { icon } from "./icons.js";
import { isNearest, reasonFor, titleOf, viewing } from "./items.js";
import { tick } from "./selection.js";
import { address, byPicture, get, go } from "./state.js";
import { t } from "./words.js";

const grid = $("grid");
const NARROWEST = 0.75; // or no title fits under it
const WIDEST = 1.8; // or a 256 px thumbnail blurs
const MOST_CROPPED = 0.13; // a picture further from its tile's shape is shown whole
const SMALL = 130; // pixels; a smaller picture is not enlarged

const allTiles = () => [...grid.querySelectorAll(".tile")];
export const tileOf = (digest) => grid.querySelector(`[data-digest="${CSS.escape(digest)}"]`);
export const clearGrid = () => grid.replaceChildren();

/** `lastItem` is the one that these follow. */
export function addTiles(items, lastItem) {
  let section = lastItem && sectionOf(lastItem);
  for (const item of items) {
    if (sectionOf(item) !== section) grid.append(heading(sectionOf(item)));
    section = sectionOf(item);
    grid.append(tile(item));
  }
  layOut();
}

/** Returns the key of the heading that an item stands under. Plain matches have none. */
function sectionOf(item) {
  if (isNearest(item)) return "nearest";
  if ("isCopy" in item) return item.isCopy ? "thisPicture" : "similarPictures";
}

function heading(section) {
  if (section !== "nearest") return h("li.heading", {}, h("h2", {}, t(section)));
  const why = h("p.muted", {}, t(byPicture() ? "nearestToPicture" : "nearestToWords"));
  return h("li.heading.nearest", {}, h("h2", {}, t("nearest")), why);
}

function tile(item) {
  const ratio = item.imgWidth / item.imgHeight;
  const shape = Math.min(WIDEST, Math.max(NARROWEST, ratio));
  const open = () => go(viewing(item), { entry: { fromGrid: true } });
  const link = pageLink(
    "a",
    address(viewing(item)),
    open,
    frame(item, Math.abs(Math.log(shape / ratio))),
    h("span.title", { dir: "auto" }, titleOf(item)),
    h("span.origin", {}, h("span.name", {}, item.shown.site), h("span", {}, item.shown.time.slice(0, 4))),
    reason(item),
  );
  const attributes = { "data-digest": item.imgDigest, "data-shape": shape };
  return h("li.tile", attributes, link, tick("button.tick", item), gradeButtons(item.imgDigest));
}

function frame(item, cropped) {
  let fit = cropped < MOST_CROPPED ? "" : "whole";
  if (Math.max(item.imgWidth, item.imgHeight) < SMALL) fit = "small";
  const onload = (event) => event.target.classList.add("loaded");
  return h(
    "span.frame",
    { "data-fit": fit },
    h("img", { loading: "lazy", decoding: "async", alt: "", src: thumbnail(item.imgDigest), onload }),
    item.versions > 1 && h("span.badge", {}, icon("layers"), h("span.name", {}, t("versions", { n: item.versions }))),
    item.scannedPage && h("span.badge.scan", {}, t("scannedPage")),
    h("span.badge.pixels", { "aria-hidden": true }, `${item.imgWidth} × ${item.imgHeight}`),
  );
}

/** In a search by a picture, or by words alone, the reason goes without saying. */
function reason(item) {
  if (!item.matchedBy || byPicture()) return null;
  if (!isNearest(item) && get("mode") === "text") return null;
  if (!isNearest(item)) return h("span.reason", {}, item.matchedBy.map(icon), h("span.name", {}, reasonFor(item)));
  const missing = item.missingWords?.length && t("missing", { words: item.missingWords.join(", ") });
  return missing && h("span.reason", { title: missing }, h("span.name", {}, missing));
}

function layOut() {
  const width = Math.floor(grid.getBoundingClientRect().width) - 0.5;
  const gap = Number.parseFloat(getComputedStyle(grid).columnGap);
  const target = width < 600 ? 145 : 180;
  const fullHeight = (row) => {
    const shapes = row.reduce((sum, element) => sum + Number(element.dataset.shape), 0);
    return (width - gap * (row.length - 1)) / shapes;
  };
  const miss = (row) => Math.abs(Math.log(fullHeight(row) / target));
  let row = [];
  for (const element of allTiles()) {
    row.push(element);
    const next = element.nextElementSibling;
    if (!next?.matches(".tile")) {
      setHeight(row, fullHeight(row) < target * 1.2 ? fullHeight(row) : target); // a last row is not stretched far
      row = [];
    } else if (miss(row) <= miss([...row, next])) {
      setHeight(row, fullHeight(row));
      row = [];
    }
  }
}

function setHeight(row, height) {
  for (const element of row) {
    element.style.width = `${height * element.dataset.shape}px`;
    element.style.setProperty("--height", `${Math.round(height)}px`);
  }
}

/** Returns the tile that an arrow key leads to. */
function neighbour(from, key) {
  const tiles = allTiles();
  const index = tiles.indexOf(from);
  if (key === "ArrowLeft") return tiles[index - 1];
  if (key === "ArrowRight") return tiles[index + 1];
  const ahead = key === "ArrowUp" ? tiles.slice(0, index).reverse() : tiles.slice(index + 1);
  const nextRowTop = ahead.find((element) => element.offsetTop !== from.offsetTop)?.offsetTop;
  const middle = (element) => element.offsetLeft + element.offsetWidth / 2;
  const distance = (element) => Math.abs(middle(element) - middle(from));
  return ahead.filter((element) => element.offsetTop === nextRowTop).sort((a, b) => distance(a) - distance(b))[0];
}

export function firstTileInSight() {
  const headerBottom = $("top").getBoundingClientRect().bottom;
  return allTiles().find((element) => element.getBoundingClientRect().top >= headerBottom);
}

grid.addEventListener("keydown", (event) => {
  if (hasModifier(event)) return;
  const from = event.target.closest(".tile");
  if (event.key.toLowerCase() === "x") from.querySelector(".tick").click();
  const next = event.key.startsWith("Arrow") && neighbour(from, event.key);
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
});

let laidOutWidth;
new ResizeObserver(([{ contentRect }]) => {
  if (contentRect.width !== laidOutWidth) requestAnimationFrame(layOut);
  laidOutWidth = contentRect.width;
}).observe(grid);
