// Runs the search in the address, and loads more of it as the page scrolls.

import { about, call } from "./api.js";
import { $, fill, h, hasModifier, icon, toast } from "./dom.js";
import { clearFilters, drawFilters, hasFilters } from "./filters.js";
import { addTiles, clearGrid } from "./grid.js";
import { address, byPicture, get, go, isSafe, searchParameters, setSafe, startOver } from "./state.js";
import { t } from "./words.js";
import { drawYears } from "./years.js";

const PAGE = 60;
const AHEAD = 1200; // pixels below the window at which the next page is asked for
const SOUGHT = 600; // results among which the open image of a shared link is looked for

let current = null;

export const results = () => current;

export function search({ force = false } = {}) {
  const parameters = searchParameters();
  if (!force && JSON.stringify(parameters) === JSON.stringify(current?.parameters)) return;
  current?.controller.abort();
  const run = (current = { parameters, controller: new AbortController(), items: [], offset: 0, ended: false, left: history.state ?? {} });
  loadMore();
  if (about.images == null) askAbout();
  call("facets", parameters, { signal: run.controller.signal }).then(
    (counted) => {
      run.unfolded = counted.totalItems;
      drawFilters(counted.facets);
      drawYears(counted.facets.year);
      drawCount(run);
    },
    () => {
      if (run !== current) return;
      drawFilters(null);
      drawYears([]);
    },
  );
}

async function askAbout() {
  Object.assign(about, await call("about").catch(() => ({})));
  dispatchEvent(new Event("about"));
}

/** Resolves when the next page, if there is one, is in `items`. */
export function loadMore() {
  const run = current;
  if (run.ended) return Promise.resolve();
  return (run.loading ??= fetchPage(run).finally(() => {
    run.loading = null;
    if (run === current && !run.failed) loadIfNear();
  }));
}

async function fetchPage(run) {
  run.failed = false;
  setBusy(true, !run.offset);
  try {
    const paging = { offset: run.offset, maxItems: PAGE, countHidden: "true", more: "match,imgText,imgDescription" };
    show(run, await call("imagesearch", { ...run.parameters, ...paging }, { signal: run.controller.signal }));
  } catch (error) {
    if (run !== current) return;
    run.failed = true;
    if (!run.offset) startPage();
    showFailure(error);
  }
  setBusy(false, false);
  dispatchEvent(new Event("results"));
}

function setBusy(busy, stale) {
  $("loading").hidden = !busy;
  $("grid").setAttribute("aria-busy", busy);
  $("grid").classList.toggle("stale", stale);
}

function startPage() {
  clearGrid();
  scrollTo(0, 0);
  fill($("count"));
  $("notice").hidden = $("suggestion").hidden = $("open-export").hidden = $("open-trends").hidden = true;
}

function show(run, reply) {
  if (!run.offset) {
    startPage();
    showNotice(reply);
  }
  if (run.offset && hasChanged(run, reply)) return showChanged(run);
  addTiles(reply.responseItems, run.items.at(-1));
  run.items.push(...reply.responseItems);
  run.offset += PAGE;
  Object.assign(run, { generation: reply.generation, total: reply.totalItems, exact: reply.totalIsExact !== false });
  const tooDeep = run.offset > about.maxOffset && run.offset < run.total;
  run.ended = run.offset >= run.total || !reply.responseItems.length || tooDeep;
  if (run.left.scroll) scrollTo(0, run.left.scroll);
  if (scrollY >= run.left.scroll - 1) run.left = { place: run.left.place };
  drawCount(run);
  $("message").hidden = true;
  if (!run.items.length) showEmpty(reply);
  else if (tooDeep) showMessage(null, null, h("p", {}, t("tooDeep")));
}

/** While an index step runs the generation stands still, so the results are compared too. */
function hasChanged(run, reply) {
  const known = new Set(run.items.map((item) => item.imgDigest));
  const recounted = run.exact && reply.totalIsExact !== false && reply.totalItems !== run.total;
  return reply.generation !== run.generation || recounted || reply.responseItems.some((item) => known.has(item.imgDigest));
}

function showChanged(run) {
  run.ended = true;
  showMessage("alert", t("changed"), h("p", {}, t("changedWhy")), h("button.primary", { onclick: () => search({ force: true }) }, t("refresh")));
  if (get("image")) toast(t("changed"));
}

function drawCount(run) {
  if (run !== current || !run.total) return;
  const count = t("images", { n: run.total });
  const versions = run.exact && run.unfolded > run.total && h("span.muted", {}, ` · ${t("withVersions", { n: run.unfolded })}`);
  fill($("count"), run.exact ? count : t("about", { count }), versions);
  $("open-export").hidden = false;
  $("open-trends").hidden = byPicture() || !get("q");
}

const safeOffButton = (spec) => h(spec, { onclick: () => setSafe(false) }, t("safeOff"));

/** What safe search hid, in sentences. */
function hiddenIn({ hiddenUnsafe, hiddenUnclassified }) {
  return [hiddenUnsafe && t("hiddenUnsafe", { n: hiddenUnsafe }), hiddenUnclassified && t("unclassified", { n: hiddenUnclassified })].filter(Boolean).join(" ");
}

function showNotice(reply) {
  const hidden = hiddenIn(reply);
  const mode = reply.textMatches === 0 ? t("byAppearance") : reply.hint && !reply.hiddenUnclassified && t("wordsOnly");
  $("notice").hidden = !((hidden || mode) && reply.totalItems);
  fill($("notice"), icon(hidden ? "shield" : "alert"), h("p", { title: reply.hint }, [mode, hidden].filter(Boolean).join(" ")), hidden && safeOffButton("button.quiet"));
  if (!reply.suggestion) return;
  const q = get("sort") ? reply.suggestion.replace(/ sort:\S+$/, "") : reply.suggestion;
  const onclick = (event) => hasModifier(event) || (event.preventDefault(), go({ q }));
  fill($("suggestion"), `${t("didYouMean")} `, h("a", { href: address({ q }), onclick }, q)).hidden = false;
}

function showMessage(picture, title, ...rest) {
  fill($("message"), picture && icon(picture), title && h("h2", {}, title), rest).hidden = false;
}

function showEmpty(reply) {
  if (hiddenIn(reply)) return showMessage("shield", t("allHidden"), h("p", {}, hiddenIn(reply)), safeOffButton("button.primary"));
  if (about.images === 0 || reply.hint?.includes("imgsearch ingest")) {
    const commands = h("pre", {}, "imgsearch ingest COLLECTION SOURCE\nimgsearch demo");
    return showMessage("image", t("noIndex"), h("p", {}, t("howToIngest")), commands);
  }
  showMessage(
    "search",
    t("nothing"),
    h("p", {}, byPicture() ? t("tryPicture") : get("q") && t("tryWords"), hasFilters() && ` ${t("tryFilters")}`),
    h("div.actions", {}, hasFilters() && h("button.primary", { onclick: clearFilters }, t("clearFilters")), isSafe() && safeOffButton("button.quiet")),
  );
}

function showFailure(error) {
  const refused = error.status >= 400 && error.status < 500;
  const [from, to] = ["from", "to"].map((name) => get(name).replace(/\D/g, ""));
  const remedies = {
    retry: !refused && (() => (current.offset ? loadMore() : search({ force: true }))),
    swapDates: refused && to && from > to.padEnd(14, "9") && (() => go({ from: get("to"), to: get("from") })),
    clearFilters: refused && hasFilters() && clearFilters,
    startOver: refused && (() => startOver()),
  };
  const offered = Object.entries(remedies).filter(([, onclick]) => onclick);
  const buttons = offered.map(([name, onclick], at) => h(at ? "button.quiet" : "button.primary", { onclick }, t(name)));
  showMessage("alert", t(refused ? "badSearch" : "unavailable"), h("p", {}, error.message || t("tryLater")), h("div.actions", {}, buttons));
}

function loadIfNear() {
  if (!current || current.failed) return;
  const { items, left } = current;
  const sought = get("image") && get("q") && left.place == null && items.length < SOUGHT && !items.some((item) => item.imgDigest === get("image"));
  if (sought || items.length <= left.place || $("more").getBoundingClientRect().top < innerHeight + AHEAD) loadMore();
}

new IntersectionObserver(loadIfNear, { rootMargin: `${AHEAD - 10}px` }).observe($("more"));
