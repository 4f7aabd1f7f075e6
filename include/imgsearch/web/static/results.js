// Runs the search in the address, and loads more of it as the page scrolls.

import { about, call } from "./api.js";
import { $, fill, h, icon } from "./dom.js";
import { clearFilters, drawFilters, hasFilters } from "./filters.js";
import { addTiles, clearGrid } from "./grid.js";
import { byPicture, get, go, isSafe, searchParameters, startOver } from "./state.js";
import { t } from "./words.js";
import { drawYears } from "./years.js";

const PAGE = 60;
const AHEAD = 1200; // pixels below the window at which the next page is asked for

let current = null;

export const results = () => current;

export function search({ force = false } = {}) {
  const parameters = searchParameters();
  if (!force && JSON.stringify(parameters) === JSON.stringify(current?.parameters)) return;
  current?.controller.abort();
  const run = (current = { parameters, controller: new AbortController(), items: [], offset: 0, ended: false });
  loadMore();
  if (about.images == null) askAbout();
  call("facets", parameters, { signal: run.controller.signal }).then(
    (counted) => {
      run.unfolded = counted.totalItems;
      drawFilters(counted.facets);
      drawYears(counted.facets.year);
      drawCount(run);
    },
    () => run === current && drawYears([]), // the search itself reports what is wrong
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
    const paging = { offset: run.offset, maxItems: PAGE, countHidden: "true" };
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
  $("notice").hidden = $("open-export").hidden = true;
}

function show(run, reply) {
  if (!run.offset) {
    startPage();
    showNotice(reply);
  }
  const known = new Set(run.items.map((item) => item.imgDigest)); // the index may have changed between pages
  const fresh = reply.responseItems.filter((item) => !known.has(item.imgDigest));
  run.items.push(...fresh);
  run.offset += PAGE;
  Object.assign(run, { total: reply.totalItems, exact: reply.totalIsExact !== false });
  const tooDeep = run.offset > about.maxOffset && run.offset < run.total;
  run.ended = run.offset >= run.total || !reply.responseItems.length || tooDeep;
  addTiles(fresh);
  drawCount(run);
  $("message").hidden = true;
  if (!run.items.length) showEmpty(reply);
  else if (tooDeep) showMessage(null, null, h("p", {}, t("tooDeep")));
}

function drawCount(run) {
  if (run !== current || !run.total) return;
  const count = t("images", { n: run.total });
  const versions = run.exact && run.unfolded > run.total && h("span.muted", {}, ` · ${t("withVersions", { n: run.unfolded })}`);
  fill($("count"), run.exact ? count : t("about", { count }), versions);
  $("open-export").hidden = false;
}

function safeOffButton(spec) {
  const onclick = () => go({ safeSearch: "off", q: get("q").replace(/(^|\s)safe:\S+/gi, "").trim() });
  return h(spec, { onclick }, t("safeOff"));
}

/** What safe search hid, in sentences. */
function hiddenIn({ hiddenUnsafe, hiddenUnclassified }) {
  return [hiddenUnsafe && t("hiddenUnsafe", { n: hiddenUnsafe }), hiddenUnclassified && t("unclassified", { n: hiddenUnclassified })].filter(Boolean).join(" ");
}

function showNotice(reply) {
  const hidden = hiddenIn(reply);
  $("notice").hidden = !((hidden || reply.hint) && reply.totalItems);
  if (hidden) fill($("notice"), icon("shield"), h("p", {}, hidden), safeOffButton("button.quiet"));
  else fill($("notice"), icon("alert"), h("p", { title: reply.hint }, t("wordsOnly")));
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
  const retry = () => (current.offset ? loadMore() : search({ force: true }));
  showMessage(
    "alert",
    t(refused ? "badSearch" : "unavailable"),
    h("p", {}, error.message || t("tryLater")),
    h("button.primary", { onclick: refused ? () => startOver() : retry }, t(refused ? "startOver" : "retry")),
  );
}

function loadIfNear() {
  if (current && !current.failed && $("more").getBoundingClientRect().top < innerHeight + AHEAD) loadMore();
}

new IntersectionObserver(loadIfNear, { rootMargin: `${AHEAD - 10}px` }).observe($("more"));
