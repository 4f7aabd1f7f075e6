// The timeline of every page that showed an image or one of its versions.

import { about, call, thumbnail } from "./api.js";
import { externalLink } from "./details.js";
import { fill, h, redraw } from "./dom.js";
import { go, safeParameter } from "./state.js";
import { versionsOf } from "./versions.js";
import { date, dateTime, number, readable, siteOf, t } from "./words.js";
import { bars } from "./years.js";

const FIRST_SITES = 5;

const timeOf = (entry) => entry.pageTstamp ?? entry.imgTstamp;
const wordsOf = (entry) => [...new Set([entry.imgCaption, entry.imgAlt, entry.imgTitle].filter(Boolean))];

export function historyOf(item) {
  const element = h("div.history", { "aria-busy": true });
  let entries = [];
  let fromYear = null;

  async function load(parameters, append) {
    try {
      const reply = await call(`images/${item.imgDigest}/history`, { ...safeParameter(), versions: "copies", maxItems: 100, ...parameters });
      entries = [...(append ? entries : []), ...reply.responseItems];
      const more = (event) => {
        if (event.currentTarget.ariaDisabled) return;
        event.currentTarget.ariaDisabled = true;
        load(reply.next, true);
      };
      redraw(
        element,
        reply.firstSeen && h("p.lead", {}, firstSeen(reply)),
        h("p.muted", {}, summary(reply)),
        reply.versionItems.length > 1 && versionsOf(item, t("thisPicture"), reply.versionItems),
        reply.years.length > 1 && bars(reply.years, reply.totalPages ? "pages" : "captures", (year) => Boolean(fromYear) && year >= fromYear, jump),
        reply.sites.length > 1 && sites(reply.sites),
        h("ol.timeline", {}, merged(entries).map((entry, at) => moment(entry, item, !at && !fromYear))),
        reply.next && h("button.chip", { "data-key": "more", onclick: more }, t("showMore")),
      );
    } catch (error) {
      const retry = h("button.chip", { onclick: () => load(parameters, append) }, t("retry"));
      fill(element, h("p.lead", {}, error.message || t("tryLater")), retry);
    }
    element.removeAttribute("aria-busy");
  }

  function jump(year) {
    fromYear = year === fromYear ? null : year;
    load({ from: fromYear ?? "" }, false);
  }

  load({}, false);
  return element;
}

function firstSeen({ firstSeen: { time, site }, totalSites }) {
  return site ? t("firstSeenOn", { date: date(time), site, n: totalSites }) : t("firstSeenAlone", { date: date(time) });
}

function summary({ totalPages, totalSites, versionItems }) {
  const versions = versionItems.length > 1 ? `, ${t("acrossVersions", { n: versionItems.length })}` : "";
  return (totalPages ? `${t("pages", { n: totalPages })} · ${t("sites", { n: totalSites })}` : t("noPage")) + versions;
}

function sites(all) {
  const rows = all.map(({ site, first, last, count }) => {
    const years = [...new Set([first.slice(0, 4), last.slice(0, 4)])].join("–");
    return h("li", {}, h("span.name", {}, site), h("span.muted", {}, years), h("span.tally", {}, number(count)));
  });
  if (all.length <= FIRST_SITES + 1) return h("ul.sites", {}, rows);
  const onclick = (event) => event.currentTarget.parentElement.replaceWith(...rows.slice(FIRST_SITES));
  return h("ul.sites", {}, rows.slice(0, FIRST_SITES), h("li", {}, h("button.quiet", { onclick }, t("showAll", { n: all.length }))));
}

/** A page that is captured again unchanged is one moment, and so is an image's capture with its page's. */
function merged(entries) {
  const capture = (entry) => `${entry.imgDigest} ${entry.imgTstamp} ${entry.imgSrc}`;
  const onPages = new Set(entries.filter((entry) => entry.pageURL).map(capture));
  const moments = [];
  const latest = new Map();
  for (const entry of entries.filter((each) => each.pageURL || !onPages.has(capture(each)))) {
    const where = `${entry.imgDigest} ${entry.pageURL ?? entry.imgSrc}`;
    const words = JSON.stringify([entry.pageTitle, wordsOf(entry)]);
    if (latest.get(where)?.words !== words) moments.push(latest.set(where, { ...entry, words, times: [] }).get(where));
    latest.get(where).times.push(timeOf(entry));
  }
  return moments;
}

function moment(entry, item, first) {
  const title = entry.pageURL ? (entry.pageTitle ?? siteOf(entry)) : t("bareCapture");
  const other = { title: t("otherVersion"), onclick: () => go({ image: entry.imgDigest }, { replace: true }) };
  return h(
    entry.pageURL ? "li" : "li.bare",
    {},
    entry.imgDigest !== item.imgDigest && h("button.other", other, h("img", { loading: "lazy", src: thumbnail(entry.imgDigest), alt: t("otherVersion") })),
    h("p.when", { title: dateTime(timeOf(entry)) }, date(timeOf(entry)), h("span.muted", {}, ` · ${siteOf(entry)}`), first && h("span.tag", {}, t("firstSeen")), entry.edited && h("span.tag", {}, t("edited"))),
    h("p.page", { dir: "auto" }, about.replay ? externalLink("a", entry.pageLinkToArchive ?? entry.imgLinkToArchive, title) : title),
    h("p.address", {}, readable(entry.pageURL ?? entry.imgSrc)),
    wordsOf(entry).length && h("blockquote", {}, wordsOf(entry).map((text) => h("p", { dir: "auto" }, text))),
    entry.times.length > 1 && h("p.address", {}, t("again", { n: entry.times.length, date: date(entry.times.at(-1)) })),
  );
}
