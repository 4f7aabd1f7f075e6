// Runs the search in the address, or lists the selection, and loads more of it as the page scrolls.

import { about, call } from "./api.js";
import { $, keepingFocus } from "./dom.js";
import { drawFilters } from "./filters.js";
import { addTiles, clearGrid } from "./grid.js";
import { selected, selectionParameters } from "./selection.js";
import { get, searchParameters } from "./state.js";
import { clearSummary, drawCount, showChanged, showEnd, showFailure, showOutcome } from "./summary.js";
import { drawYears } from "./years.js";

const PAGE = 60;
const SELECTION_PAGE = 30; // their digests and captures must fit in an address
const AHEAD = 1200; // pixels below the window at which the next page is asked for
const SOUGHT = 600; // results among which the open image of a shared link is looked for
const MORE_FIELDS = "shown,imgText,imgDescription";

let current = null;

/** Returns the present run of a search: its `parameters`, its `items` so far, its `total` and so on. */
export const results = () => current;

export function search({ force = false } = {}) {
  const parameters = searchParameters();
  const key = get("selection") ? "selection" : JSON.stringify(parameters);
  if (!force && key === current?.key) return;
  current?.controller.abort();
  current = {
    key,
    parameters,
    selection: get("selection") ? selected() : null,
    controller: new AbortController(),
    items: [],
    offset: 0,
    ended: false,
    returnTo: { ...history.state }, // where the reader was, before a reload or Back
  };
  $("q").value = current.selection ? "" : get("q");
  loadMore();
  if (about.images == null) askAbout();
  if (!current.selection) countFacets(current);
}

const refresh = () => search({ force: true });

async function askAbout() {
  Object.assign(about, await call("about").catch(() => ({})));
  dispatchEvent(new Event("about"));
}

async function countFacets(run) {
  const reply = await call("facets", run.parameters, { signal: run.controller.signal }).catch(() => null);
  if (run !== current) return;
  const isExact = !reply?.totalIsEstimate;
  run.totalWithVersions = isExact && reply?.totalItems;
  drawFilters(reply && { ...reply.facets, isExact });
  drawYears(reply?.facets.year ?? [], isExact);
  drawCount(run);
}

/** Resolves when the next page, if there is one, is in `items`. */
export function loadMore() {
  const run = current;
  if (run.ended) return Promise.resolve();
  run.loading ??= loadPage(run).finally(() => {
    run.loading = null;
    if (run === current) loadIfNear();
  });
  return run.loading;
}

async function loadPage(run) {
  const isFirst = !run.offset;
  setBusy(true, isFirst);
  const fetching = run.selection ? fetchSelected(run) : fetchResults(run);
  const { reply, error } = await fetching.then(
    (reply) => ({ reply }),
    (error) => ({ error }),
  );
  if (run !== current) return;
  run.failed = Boolean(error);
  const draw = () => {
    if (isFirst) clearPage();
    if (error) showFailure(error, isFirst ? refresh : loadMore);
    else show(run, reply);
  };
  keepingFocus(draw, () => $("count"));
  setBusy(false, false);
  dispatchEvent(new Event("results"));
}

async function fetchResults(run) {
  const paging = { offset: run.offset, maxItems: PAGE, nearest: true, countHidden: true, more: MORE_FIELDS };
  const reply = await call("imagesearch", { ...run.parameters, ...paging }, { signal: run.controller.signal });
  const nextOffset = run.offset + PAGE;
  const isLast = reply.responseItems.length < PAGE;
  return { ...reply, nextOffset, isLast, isTooDeep: !isLast && nextOffset > about.maxOffset };
}

/** Answers as a search would, in the order of ticking. An image that has been withdrawn since is left out. */
async function fetchSelected(run) {
  const nextOffset = run.offset + SELECTION_PAGE;
  const entries = run.selection.slice(run.offset, nextOffset);
  const parameters = { ...selectionParameters(entries), more: MORE_FIELDS };
  const reply = entries.length ? await call("imagesearch", parameters) : { responseItems: [] };
  const byDigest = new Map(reply.responseItems.map((item) => [item.imgDigest, item]));
  const responseItems = entries.map((entry) => byDigest.get(entry.digest)).filter(Boolean);
  const totalItems = (run.total ?? run.selection.length) - (entries.length - responseItems.length);
  return { responseItems, totalItems, nextOffset, isLast: nextOffset >= run.selection.length };
}

function setBusy(isBusy, isStale) {
  $("loading").hidden = !isBusy;
  $("grid").ariaBusy = isBusy;
  $("grid").classList.toggle("stale", isStale);
}

function clearPage() {
  clearGrid();
  clearSummary();
  scrollTo(0, 0);
}

const isExact = (reply) => reply.totalIsExact !== false && !reply.totalIsEstimate;

function show(run, reply) {
  if (run.offset && !run.selection && hasChanged(run, reply)) {
    run.ended = true;
    showChanged(refresh);
    return;
  }
  run.firstReply ??= reply;
  addTiles(reply.responseItems, run.items.at(-1));
  run.items.push(...reply.responseItems);
  run.offset = reply.nextOffset;
  run.total = reply.totalItems;
  run.isExact = isExact(reply);
  run.ended = reply.isLast || reply.isTooDeep;
  drawCount(run);
  showOutcome(run);
  if (run.ended) showEnd(reply);
  scrollBack(run.returnTo);
}

/** The page may still be too short for the place, so this is tried after each load until it has been reached. */
function scrollBack(returnTo) {
  if (!returnTo.scroll) return;
  scrollTo(0, returnTo.scroll);
  if (scrollY >= returnTo.scroll - 1) returnTo.scroll = 0;
}

/** While an index step runs the generation stands still, so the results are compared too. */
function hasChanged(run, reply) {
  const known = new Set(run.items.map((item) => item.imgDigest));
  const isRecounted = run.isExact && isExact(reply) && reply.totalItems !== run.total;
  const repeatsItems = reply.responseItems.some((item) => known.has(item.imgDigest));
  return reply.generation !== run.firstReply.generation || isRecounted || repeatsItems;
}

function loadIfNear() {
  if (!current || current.failed) return;
  const { items, returnTo } = current;
  const isSharedLink = get("image") && get("q") && returnTo.place == null;
  const seeksImage = isSharedLink && items.length < SOUGHT && !items.some((item) => item.imgDigest === get("image"));
  const isNear = $("more").getBoundingClientRect().top < innerHeight + AHEAD;
  if (isNear || seeksImage || items.length <= returnTo.place) loadMore();
}

addEventListener("selected", () => drawCount(current));
new IntersectionObserver(loadIfNear, { rootMargin: `${AHEAD - 10}px` }).observe($("more"));
