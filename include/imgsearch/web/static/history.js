// The timeline of every page that showed an image or one of its copies.

import { call, imagePath, thumbnail } from "./api.js";
import { bars } from "./bars.js";
import { replayLink } from "./details.js";
import { fill, h, redraw, shortened } from "./dom.js";
import { explain } from "./errors.js";
import { go, linkTo, safeParameter } from "./state.js";
import { versionStrip } from "./strips.js";
import { date, dateTime, number, readable, t } from "./words.js";

const FIRST_SITES = 5;

const timeOf = (entry) => entry.pageTstamp ?? entry.imgTstamp;
const wordsOf = (entry) => [...new Set([entry.imgCaption, entry.imgAlt, entry.imgTitle].filter(Boolean))];
const siteOf = (entry) => (entry.pageURL ?? entry.imgSrc).match(/^\w+:\/\/(?:[^/@]*@)?(?:www\.)?([^/:?#]*)/)?.[1] ?? "";

/** Returns an element that fills itself. */
export function historyOf(item, mark) {
  const element = h("div.history", { "aria-busy": true });
  let fromYear = null;

  /** `earlier` are the entries that this page follows. */
  async function load(paging, earlier = []) {
    const parameters = { ...safeParameter(), versions: "copies", maxItems: 100, ...paging };
    try {
      const reply = await call(`${imagePath(item.imgDigest)}/history`, parameters);
      draw(reply, [...earlier, ...reply.responseItems]);
    } catch (error) {
      const retry = h("button.chip", { onclick: () => load(paging, earlier) }, t("retry"));
      fill(element, h("p.lead", {}, explain(error)), retry);
    }
    element.removeAttribute("aria-busy");
  }

  function draw(reply, entries) {
    const unit = reply.totalPages ? "pages" : "captures";
    const isLit = (year) => Boolean(fromYear) && year >= fromYear;
    const timeline = moments(entries, reply.firstSeen).map((moment) => timelineRow(moment, item, mark));
    redraw(
      element,
      reply.firstSeen && h("p.lead", {}, firstSeen(reply)),
      h("p.muted", {}, totals(reply), reply.copiesAreComplete === false && h("span.older", {}, t("olderCopies"))),
      reply.versionItems.length > 1 && versionStrip(item, t("thisPicture"), reply.versionItems),
      reply.years.length > 1 && bars(reply.years, { unit, isLit, onPick: jumpTo }),
      reply.sites.length > 1 && siteList(reply.sites),
      h("ol.timeline", {}, timeline),
      reply.next && h("button.chip", { "data-key": "more", onclick: () => load(reply.next, entries) }, t("showMore")),
    );
  }

  function jumpTo(year) {
    fromYear = year === fromYear ? null : year;
    load({ from: fromYear });
  }

  load({});
  return element;
}

function firstSeen({ firstSeen: { time, site }, sites, totalSites }) {
  const values = { date: date(time), site };
  if (!site) return t("firstSeenAlone", values);
  const isOnlySite = totalSites === 1 && sites[0].site === site;
  return isOnlySite || totalSites > 1 ? t("firstSeenOn", { ...values, n: totalSites }) : t("firstSeenAt", values);
}

function totals({ totalPages, totalSites, versionItems }) {
  const pages = totalPages ? `${t("pages", { n: totalPages })} · ${t("sites", { n: totalSites })}` : t("noPage");
  return versionItems.length > 1 ? `${pages}, ${t("acrossVersions", { n: versionItems.length })}` : pages;
}

function siteList(sites) {
  const rows = sites.map(({ site, first, last, count, uncertain }) => {
    const years = [...new Set([first.slice(0, 4), last.slice(0, 4)])].join("–");
    const tag = uncertain && h("span.tag", {}, t("uncertain"));
    return h("li", {}, h("span.name", {}, site), tag, h("span.muted", {}, years), h("span.tally", {}, number(count)));
  });
  return h("ul.sites", {}, shortened(rows, FIRST_SITES, t("showAll", { n: rows.length })));
}

/** A page that is captured again unchanged is one moment, and so is an image's capture with its page's. */
function moments(entries, firstSeen) {
  const imageCapture = (entry) => `${entry.imgDigest} ${entry.imgTstamp} ${entry.imgSrc}`;
  const onPages = new Set(entries.filter((entry) => entry.pageURL && !entry.uncertain).map(imageCapture));
  const all = [];
  const latestAt = new Map();
  for (const entry of entries) {
    const isFirst = entry.capture === firstSeen?.capture;
    if (!entry.pageURL && !isFirst && onPages.has(imageCapture(entry))) continue;
    const place = `${entry.imgDigest} ${entry.pageURL ?? entry.imgSrc}`;
    const content = JSON.stringify([entry.pageTitle, wordsOf(entry), entry.uncertain]);
    if (isFirst || latestAt.get(place)?.content !== content) {
      all.push({ entry, content, isFirst, times: [] });
      latestAt.set(place, all.at(-1));
    }
    latestAt.get(place).times.push(timeOf(entry));
  }
  return all;
}

function timelineRow({ entry, isFirst, times }, item, mark) {
  const capture = { image: entry.imgDigest, capture: entry.capture };
  const when = linkTo("a", { ...capture, tab: "" }, date(timeOf(entry)));
  when.title = t("openCapture", { date: dateTime(timeOf(entry)) });
  const tags = [isFirst && "firstSeen", entry.uncertain && "uncertain", entry.edited && "edited"].filter(Boolean);
  const tagElements = tags.map((key) => h("span.tag", {}, t(key)));
  const title = entry.pageURL ? mark(entry.pageTitle ?? siteOf(entry)) : t("bareCapture");
  const words = wordsOf(entry).map((text) => h("p", { dir: "auto" }, mark(text)));
  return h(
    entry.pageURL && !entry.uncertain ? "li" : "li.bare",
    {},
    entry.imgDigest !== item.imgDigest && otherVersion(capture),
    h("p.when", {}, when, h("span.muted", {}, ` · ${siteOf(entry)}`), tagElements),
    h("p.page", { dir: "auto" }, replayLink("a", entry.pageLinkToArchive ?? entry.imgLinkToArchive, title)),
    h("p.address", {}, readable(entry.pageURL ?? entry.imgSrc)),
    words.length && h("blockquote", {}, words),
    entry.uncertain &&
      h("p.address", {}, t("uncertainWhy", { page: date(entry.pageTstamp), image: date(entry.imgTstamp) })),
    times.length > 1 && h("p.address", {}, t("again", { n: times.length, date: date(times.at(-1)) })),
  );
}

function otherVersion(capture) {
  const picture = h("img", { loading: "lazy", src: thumbnail(capture.image), alt: t("otherVersion") });
  return h("button.other", { title: t("otherVersion"), onclick: () => go(capture, { replace: true }) }, picture);
}
