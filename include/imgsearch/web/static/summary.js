// What the page says of a search: how many it found, what it left out, and why it found nothing.

import { about } from "./api.js";
import { toast } from "./dialogs.js";
import { $, fill, h } from "./dom.js";
import { explain, isRefusal } from "./errors.js";
import { icon } from "./icons.js";
import { selected } from "./selection.js";
import { byPicture, clearFilters, get, go, hasFilters, isSafe, linkTo, setSafe, startOver } from "./state.js";
import { counted, t } from "./words.js";

const safeOff = () => setSafe(false);
const sentences = (...parts) => parts.filter(Boolean).join(" ");

export function clearSummary() {
  fill($("count"));
  for (const id of ["notice", "suggestion", "message", "open-export", "open-trends"]) $(id).hidden = true;
}

export function drawCount(run) {
  if (!run.total) return;
  const hasVersions = run.isExact && run.totalWithVersions > run.total;
  const versions = hasVersions && h("span.muted", {}, ` · ${t("withVersions", { n: run.totalWithVersions })}`);
  fill($("count"), run.selection ? countSelected(run) : counted("images", run.total, run.isExact), versions);
  $("open-export").hidden = false;
  $("open-trends").hidden = Boolean(run.selection) || byPicture() || !get("q");
}

/** A tile stays in the list after its tick is taken away, so that it can be ticked again. */
function countSelected(run) {
  const withdrawn = run.selection.length - run.total;
  return t("selected", { n: Math.max(0, selected().length - withdrawn) });
}

/** Draws what stands above the images. */
export function showOutcome({ firstReply, items, selection, total }) {
  $("message").hidden = true;
  if (selection) {
    if (total < selection.length) showNotice("alert", t("selectedGone", { n: selection.length - total }));
    if (!total) showMessage({ picture: "check", title: t("noSelection"), text: t("howToSelect") });
    return;
  }
  if (firstReply.suggestion) showSuggestion(firstReply.suggestion);
  if (total) showCaveats(firstReply);
  else showMessage({ ...whyNothing(firstReply), isAbove: items.length > 0 });
}

function showCaveats(reply) {
  const hidden = hiddenBySafeSearch(reply);
  const text = sentences(
    reply.textMatches === 0 && t("byAppearance"),
    reply.hintCode === "words_only" && t("wordsOnly"),
    reply.cutAt && get("sort") && t("cut", { n: reply.cutAt }), // the first in that order may be among the others
    reply.copiesAreComplete === false && t("olderCopies"),
    hidden,
  );
  if (hidden) showNotice("shield", text, h("button.quiet", { onclick: safeOff }, t("safeOff")));
  else if (text) showNotice(reply.textMatches === 0 ? "appearance" : "alert", text);
}

function hiddenBySafeSearch({ hiddenUnsafe, hiddenUnclassified }) {
  return sentences(
    hiddenUnsafe && t("hiddenUnsafe", { n: hiddenUnsafe }),
    hiddenUnclassified && t("unclassified", { n: hiddenUnclassified }),
  );
}

function showNotice(picture, text, button) {
  if ($("notice").hidden || $("notice").querySelector("p").textContent !== text) {
    fill($("notice"), icon(picture), h("p", {}, text), button).hidden = false;
  }
}

function showSuggestion(suggestion) {
  const q = get("sort") ? suggestion.replace(/ sort:\S+$/, "") : suggestion;
  fill($("suggestion"), `${t("didYouMean")} `, linkTo("a", { q }, q)).hidden = false;
}

function whyNothing(reply) {
  const hidden = hiddenBySafeSearch(reply);
  if (hidden) return { picture: "shield", title: t("allHidden"), text: hidden, actions: { safeOff } };
  if (about.images === 0 || reply.hintCode === "no_index") {
    const commands = h("pre", {}, "imgsearch ingest COLLECTION SOURCE\nimgsearch demo");
    return { picture: "image", title: t("noIndex"), text: t("howToIngest"), extra: commands };
  }
  const actions = {
    removeWords: byPicture() && get("q") && (() => go({ q: "" })),
    clearFilters: hasFilters() && clearFilters,
    safeOff: isSafe() && !reply.responseItems.length && safeOff,
  };
  const text = sentences(reply.hintCode === "words_only" && t("wordsOnly"), advice(), hasFilters() && t("tryFilters"));
  return { picture: "search", title: t("nothing"), text, actions };
}

/** Only a search by a picture alone can tell that the archive has nothing like it. */
function advice() {
  if (get("q")) return t(byPicture() ? "tryPictureWords" : "tryWords");
  return byPicture() && !hasFilters() && t("tryPicture");
}

/** Says so if there are more matches than can be listed. */
export function showEnd({ cutAt, isTooDeep }) {
  if (cutAt) showMessage({ text: t("cut", { n: cutAt }) });
  else if (isTooDeep) showMessage({ text: t("tooDeep") });
}

export function showChanged(refresh) {
  showMessage({ picture: "alert", title: t("changed"), text: t("changedWhy"), actions: { refresh } });
  if (get("image")) toast(t("changed"));
}

export function showFailure(error, retry) {
  const text = explain(error);
  if (error.code === "busy") return showMessage({ picture: "clock", title: t("busy"), text, actions: { retry } });
  if (!isRefusal(error)) return showMessage({ picture: "alert", title: t("unavailable"), text, actions: { retry } });
  const digitsOf = (name) => get(name).replace(/\D/g, "");
  const isReversed = digitsOf("to") && digitsOf("from") > digitsOf("to").padEnd(14, "9");
  const actions = {
    swapDates: isReversed && (() => go({ from: get("to"), to: get("from") })),
    clearFilters: hasFilters() && clearFilters,
    startOver: () => startOver(),
  };
  showMessage({ picture: "alert", title: t("badSearch"), text, actions });
}

/** `actions` has a handler, or false, under the key of each button's text. The first is the main one. */
function showMessage({ picture, title, text, extra, actions = {}, isAbove = false }) {
  const buttons = Object.entries(actions)
    .filter(([, onclick]) => onclick)
    .map(([key, onclick], index) => h(index ? "button.quiet" : "button.primary", { onclick }, t(key)));
  const message = $("message");
  fill(
    message,
    picture && icon(picture),
    title && h("h2", {}, title),
    text && h("p", {}, text),
    extra,
    buttons.length && h("div.actions", {}, buttons),
  );
  message.classList.toggle("above", isAbove);
  message.hidden = false;
  if (isAbove) $("grid").before(message);
  else $("grid").after(message);
}
