// One image, large, with its details and history.

import { gradeButtons } from "./annotate.js";
import { about, original } from "./api.js";
import { citation, copy } from "./citation.js";
import { detailsOf, replayLink } from "./details.js";
import { $, fill, h, hasModifier, isTyping, redraw } from "./dom.js";
import { explain, isRefusal } from "./errors.js";
import { tileOf } from "./grid.js";
import { historyOf } from "./history.js";
import { icon } from "./icons.js";
import { isNearest, titleOf, viewing } from "./items.js";
import { marker } from "./marks.js";
import { loadMore, results, search } from "./results.js";
import { tick, toggleSelected } from "./selection.js";
import { drawBeside, fetchDetails, guardedPictureOf, pictureOf } from "./stage.js";
import { byPicture, cleared, get, go, remember, safeParameter, startOver, VIEWER } from "./state.js";
import { versionStrip } from "./strips.js";
import { date, t } from "./words.js";

const viewer = $("viewer");
const SWIPE = 60; // pixels

let view = null; // the open image: its digest and capture, and once they have come its `details` or an `error`
let place = -1; // in the results; it stays while another version of that image is shown

const listedItem = (digest) => results().items.find((item) => item.imgDigest === digest);
const hasLookAlikes = () => about.vectors && view.details?.hasVector !== false;
const showTab = (name) => go({ tab: name === "history" ? name : "" }, { replace: true });
const showSimilar = () => startOver({ similar: view.digest, ...safeParameter() });
const close = () => (history.state?.fromGrid ? history.back() : go(cleared(VIEWER)));

export function drawViewer() {
  if (!get("image")) return hide();
  if (!viewer.open) {
    viewer.showModal();
    $("panel").focus({ preventScroll: true }); // so that the keys scroll it
  }
  if (get("image") === view?.digest && get("capture") === view.capture) drawPanel();
  else load();
  drawPosition();
  drawBeside();
}

export function drawPosition() {
  if (!view) return;
  const { items, total, ended, isExact } = results();
  const index = items.indexOf(listedItem(view.digest));
  if (index >= 0) remember({ place: index });
  place = history.state?.place < items.length ? history.state.place : -1;
  const position = t(isExact ? "position" : "positionAbout", { n: place + 1, total });
  fill($("position"), place >= 0 && !view.error && (isNearest(items[place]) ? t("nearest") : position));
  $("previous").hidden = place < 1;
  $("next").hidden = place < 0 || (ended && placeAfter(1) >= items.length);
  if (index >= 0 && !view.listed) {
    view.listed = items[index]; // a shared link opens before its results have come
    if (view.listed.missingWords) view.tabs = {}; // they must not be marked
    drawPanel();
  }
}

function hide() {
  if (!view) return;
  const lastSeen = results().items[place];
  view = null;
  place = -1;
  viewer.close();
  if (lastSeen) tileOf(lastSeen.imgDigest)?.querySelector("a").focus();
}

async function load() {
  const opened = { digest: get("image"), capture: get("capture"), listed: listedItem(get("image")), tabs: {} };
  const isListed = Boolean(opened.listed);
  view = opened;
  fill($("picture"), isListed && pictureOf(opened.listed));
  viewer.scrollTop = 0;
  $("panel").scrollTop = 0;
  drawPanel();
  try {
    opened.details = await fetchDetails(opened.digest, opened.capture);
  } catch (error) {
    opened.error = error;
  }
  if (opened.error?.status === 404) dropWithdrawn(opened.digest);
  if (opened !== view) return;
  if (opened.error?.status === 404) fill($("picture"));
  else if (opened.details && !isListed) fill($("picture"), guardedPictureOf(opened.details));
  drawPanel();
}

/** The tile goes at once. Others may have gone with it, so the search is run again in the same place. */
function dropWithdrawn(digest) {
  if (!tileOf(digest)) return;
  tileOf(digest).remove();
  remember({ scroll: scrollY });
  search({ force: true });
}

function drawPanel() {
  const { details, listed, capture, error } = view;
  const item = details ?? (listed?.shown.capture === capture && listed);
  if (error) fill($("panel"), failure(error));
  else redraw($("panel"), item && panelOf(item));
  if (!viewer.contains(document.activeElement)) $("panel").focus({ preventScroll: true });
}

function failure(error) {
  const heading = (key) => h("h2", { id: "viewer-title" }, t(key));
  if (isRefusal(error)) return h("div.message", {}, heading("gone"), h("p", {}, t("goneWhy")));
  const retry = h("button.primary", { onclick: load }, t("retry"));
  return h(
    "div.message",
    {},
    heading(error.code === "busy" ? "busy" : "unavailable"),
    h("p", {}, explain(error)),
    retry,
  );
}

/** `item` is the tile's until the details have come. */
function panelOf(item) {
  const { details, listed, tabs } = view;
  const mark = marker(get("selection") ? "" : get("q"), listed?.missingWords);
  const tab = get("tab") === "history" ? "history" : "details";
  if (details) tabs[tab] ??= tab === "history" ? historyOf(details, mark) : detailsOf(details, mark);
  const tabButton = (name) => {
    const attributes = { role: "tab", "data-key": name, "aria-selected": name === tab, onclick: () => showTab(name) };
    return h("button", attributes, t(name));
  };
  const hasVersions = tab === "details" && details?.versions > 1;
  return [
    h("p.origin", {}, originOf(item)),
    h("h2", { id: "viewer-title", dir: "auto" }, mark(titleOf(item))),
    notesOn(item, listed).map((note) => h("p.note", {}, note)),
    gradeButtons(item.imgDigest),
    actionsFor(item),
    hasVersions && versionStrip(details, t("versions", { n: details.versions }), details.versionItems),
    h("div.tabs", { role: "tablist" }, tabButton("details"), tabButton("history")),
    h("div", { role: "tabpanel", "aria-label": t(tab) }, tabs[tab]),
    h("p.keys", {}, [t("keys"), t("selectKey"), hasLookAlikes() && t("similarKey")].filter(Boolean).join(" · ")),
  ];
}

function originOf({ shown, screenshotOf, scannedPage, pageNumber }) {
  const parts = [
    screenshotOf && t("screenshot"),
    scannedPage && t("scannedPage"),
    shown.site,
    date(shown.time),
    pageNumber && t("pdfPage", { page: String(pageNumber) }),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Returns what a reader must know before trusting the image for what was asked, or citing it. */
function notesOn(item, listed) {
  const isByLooksAlone = !byPicture() && listed?.matchedBy?.join() === "appearance";
  const missing = listed?.missingWords?.length ? t("missing", { words: listed.missingWords.join(", ") }) : "";
  const notes = [
    isByLooksAlone && t("onlyLooks"),
    listed && isNearest(listed) && `${t("notAMatch")} ${missing}`,
    item.captureMissing && t("captureMissing"),
    item.shown.uncertain && t("uncertainWhy", { page: date(item.pageTstamp), image: date(item.imgTstamp) }),
  ];
  return notes.filter(Boolean);
}

function actionsFor(item) {
  return h(
    "div.actions",
    {},
    hasLookAlikes() &&
      h("button.primary", { "data-key": "similar", onclick: showSimilar }, icon("search"), t("similar")),
    tick("button.chip.select", item, t("select")),
    about.replay && item.pageURL && replayLink("a.chip", item.pageLinkToArchive, t("archivedPage")),
    h("a.chip", { href: original(item.imgDigest), download: "" }, icon("download"), t("original")),
    h("button.chip", { "data-key": "link", onclick: () => copy(item.shown.link) }, icon("link"), t("copyLink")),
  );
}

/** When the open image has been withdrawn, the next one has moved up into its place. */
function placeAfter(steps) {
  const isWithdrawn = view.error?.status === 404 && view.listed && !listedItem(view.digest);
  return isWithdrawn && steps > 0 ? place : place + steps;
}

async function step(steps) {
  if (place < 0) return;
  if (placeAfter(steps) >= results().items.length) await loadMore();
  const item = view && results().items[placeAfter(steps)];
  if (item) go({ ...viewing(item), beside: "" }, { replace: true });
}

const KEYS = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  d: () => showTab("details"),
  h: () => showTab("history"),
  s: () => hasLookAlikes() && showSimilar(),
  c: () => view.details && copy(citation(view.details)),
  x: () => view.details && toggleSelected(view.details),
};

addEventListener("keydown", (event) => {
  const action = view && !isTyping(event) && !hasModifier(event) && KEYS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("graded", () => step(1));
viewer.addEventListener("close", () => view && !viewer.open && close());
$("previous").addEventListener("click", () => step(-1));
$("next").addEventListener("click", () => step(1));
$("picture").addEventListener("click", (event) => event.target === $("picture") && viewer.close());

let swipeStart = null;

function startSwipe({ touches }) {
  swipeStart = touches.length === 1 ? touches[0] : null;
}

function endSwipe({ changedTouches: [end] }) {
  if (!swipeStart || visualViewport.scale > 1) return;
  const across = end.clientX - swipeStart.clientX;
  const down = end.clientY - swipeStart.clientY;
  if (Math.abs(across) > Math.max(SWIPE, 2 * Math.abs(down))) step(-Math.sign(across));
}

$("stage").addEventListener("touchstart", startSwipe, { passive: true });
$("stage").addEventListener("touchend", endSwipe);
