// One image, large, with its details and history.

import { gradeButtons } from "./annotate.js";
import { about, call, original, thumbnail } from "./api.js";
import { citation, copy, detailsOf, externalLink } from "./details.js";
import { $, fill, h, hasModifier, icon, isTyping, redraw } from "./dom.js";
import { tileOf } from "./grid.js";
import { historyOf } from "./history.js";
import { loadMore, results } from "./results.js";
import { get, go, isSafe, remember, safeParameter, startOver } from "./state.js";
import { versionsOf } from "./versions.js";
import { date, siteOf, t, titleOf } from "./words.js";

const viewer = $("viewer");
const SWIPE = 60;

let shown = null; // the digest, and once they have come its details
let place = -1; // in the results; it stays while another version of that image is shown

export function drawViewer() {
  const digest = get("image");
  if (!digest) return hide();
  if (!viewer.open) {
    viewer.showModal();
    $("panel").focus({ preventScroll: true }); // so that the keys scroll it
  }
  if (digest !== shown?.digest) load(digest);
  else drawPanel();
  drawPosition();
  drawBeside();
}

async function drawBeside() {
  const digest = get("beside") === get("image") ? "" : get("beside");
  if (digest === ($("beside").dataset.digest ?? "")) return;
  $("beside").dataset.digest = digest;
  const other = digest && (await detailsFor(digest).catch(() => null));
  if ($("beside").dataset.digest !== digest) return;
  const onclick = () => go({ beside: "" }, { replace: true });
  const label = other && h("button.chip", { onclick, title: t("close") }, `${siteOf(other)} · ${date(other.imgTstamp)}`, icon("close"));
  fill($("beside"), other && guarded(other, $("beside")), label).hidden = !other;
  if (other) viewer.scrollTop = 0; // on a phone the pictures are above the panel
}

export function drawPosition() {
  if (!shown) return;
  const { items, total, ended } = results();
  const at = items.findIndex((item) => item.imgDigest === shown.digest);
  if (at >= 0) remember({ place: at });
  place = history.state?.place < items.length ? history.state.place : -1;
  fill($("position"), place >= 0 && t("position", { n: place + 1, total }));
  $("previous").hidden = place < 1;
  $("next").hidden = place < 0 || place + 1 >= (ended ? items.length : total);
}

function hide() {
  if (!shown) return;
  const last = results().items[place];
  [shown, place] = [null, -1];
  viewer.close();
  if (last) tileOf(last.imgDigest)?.querySelector("a").focus();
}

async function load(digest) {
  const listed = results().items.find((item) => item.imgDigest === digest);
  const view = (shown = { digest, item: listed, tabs: {} });
  fill($("picture"), listed && pictureOf(listed));
  viewer.scrollTop = $("panel").scrollTop = 0;
  drawPanel();
  try {
    view.item = view.details = await detailsFor(digest);
  } catch (error) {
    view.error = error;
  }
  if (view !== shown) return;
  if (view.error?.status === 404) fill($("picture"));
  else if (view.details && !listed) fill($("picture"), guarded(view.details, $("picture")));
  drawPanel();
}

/** With the capture that the search's filters match, unless they are wrong. */
function detailsFor(digest) {
  const filters = Object.fromEntries(["q", "from", "to", "siteSearch", "collection"].map((name) => [name, get(name)]));
  const ask = (parameters) => call(`images/${encodeURIComponent(digest)}`, { ...parameters, ...safeParameter() });
  return ask(filters).catch((error) => (error.status === 400 ? ask({}) : Promise.reject(error)));
}

/** The thumbnail stands in, at the final size, until the original has come. */
function pictureOf(item) {
  const frame = h("div.shown", { style: { "--width": item.imgWidth, "--height": item.imgHeight } });
  const onload = () => frame.classList.add("loaded");
  const file = h("a", { href: original(item.imgDigest), download: "" }, t("downloadFile"));
  const onerror = (event) => event.target.replaceWith(h("p.caveat", {}, t("thumbnailOnly"), " ", file));
  return fill(
    frame,
    h("img.preview", { src: thumbnail(item.imgDigest), alt: "" }),
    h("img.original", { src: original(item.imgDigest), alt: titleOf(item), onload, onerror }),
  );
}

/** A link can lead to an image that safe search would not list. */
function guarded(item, holder) {
  if (!isSafe() || (item.safe != null && !item.flagged)) return pictureOf(item);
  const reveal = h("button.primary", { onclick: () => holder.firstChild.replaceWith(pictureOf(item)) }, t("showAnyway"));
  return h("div.message", {}, icon("shield"), h("p", {}, t("maybeUnsafe")), reveal);
}

function drawPanel() {
  const { item, details, error, tabs } = shown;
  if (error) {
    const gone = error.status === 404 || error.status === 400;
    const title = h("h2", { id: "viewer-title" }, t(gone ? "gone" : "unavailable"));
    const retry = !gone && h("button.primary", { onclick: () => load(shown.digest) }, t("retry"));
    return fill($("panel"), h("div.message", {}, title, h("p", {}, gone ? t("goneWhy") : error.message || t("tryLater")), retry));
  }
  if (!item) return fill($("panel"));
  const tab = get("tab") === "history" ? "history" : "details";
  if (details) tabs[tab] ??= (tab === "history" ? historyOf : detailsOf)(details);
  const tabButton = (name) => h("button", { role: "tab", "data-key": name, "aria-selected": name === tab, onclick: () => showTab(name) }, t(name));
  const capture = details ? (details.match ?? details) : !item.match && item;
  const origin = capture ? [siteOf({ screenshotOf: item.screenshotOf, ...capture }), date(capture.imgTstamp)] : [item.match.site, item.match.year];
  redraw(
    $("panel"),
    h("p.origin", {}, [item.screenshotOf && t("screenshot"), ...origin].filter(Boolean).join(" · ")),
    h("h2", { id: "viewer-title", dir: "auto" }, titleOf(item)),
    gradeButtons(item.imgDigest),
    h(
      "div.actions",
      {},
      about.vectors && h("button.primary", { onclick: showSimilar }, icon("search"), t("similar")),
      about.replay && capture.pageURL && externalLink("a.chip", capture.pageLinkToArchive, t("archivedPage")),
      h("a.chip", { href: original(item.imgDigest), download: "" }, icon("download"), t("original")),
      h("button.chip", { onclick: () => copy(details?.permanentLink ?? new URL(`?image=${item.imgDigest}`, location).href) }, icon("link"), t("copyLink")),
    ),
    tab === "details" && details?.versions > 1 && versionsOf(details, t("versions", { n: details.versions }), details.versionItems),
    h("div.tabs", { role: "tablist" }, tabButton("details"), tabButton("history")),
    h("div", { role: "tabpanel", "aria-label": t(tab) }, tabs[tab]),
    h("p.keys", {}, t("keys"), about.vectors && ` · ${t("similarKey")}`),
  );
  if (!viewer.contains(document.activeElement)) $("panel").focus({ preventScroll: true });
}

const showTab = (name) => go({ tab: name === "history" ? name : "" }, { replace: true });
const showSimilar = () => startOver({ similar: shown.digest, ...safeParameter() });
const close = () => (history.state?.fromGrid ? history.back() : go({ image: "", tab: "", beside: "" }));

async function step(by) {
  if (place < 0) return;
  if (place + by >= results().items.length) await loadMore();
  const item = shown && results().items[place + by];
  if (item) go({ image: item.imgDigest, beside: "" }, { replace: true });
}

const KEYS = {
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  d: () => showTab("details"),
  h: () => showTab("history"),
  s: () => about.vectors && showSimilar(),
  c: () => shown.details && copy(citation(shown.details)),
};

addEventListener("keydown", (event) => {
  const action = shown && !isTyping(event) && !hasModifier(event) && KEYS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});
viewer.addEventListener("close", () => shown && !viewer.open && close());
$("previous").addEventListener("click", KEYS.arrowleft);
$("next").addEventListener("click", KEYS.arrowright);
$("picture").addEventListener("click", (event) => event.target === $("picture") && viewer.close());
addEventListener("graded", () => step(1));

let touched = null;
$("stage").addEventListener("touchstart", ({ touches }) => (touched = touches.length === 1 && touches[0]), { passive: true });
$("stage").addEventListener("touchend", ({ changedTouches: [end] }) => {
  if (!touched || visualViewport.scale > 1) return;
  const [across, down] = [end.clientX - touched.clientX, end.clientY - touched.clientY];
  if (Math.abs(across) > Math.max(SWIPE, 2 * Math.abs(down))) step(-Math.sign(across));
});
