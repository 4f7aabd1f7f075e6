// All that is known of one image, in the viewer's first tab.

import { about } from "./api.js";
import { citation, copy } from "./citation.js";
import { h, shortened } from "./dom.js";
import { icon } from "./icons.js";
import { pageStrip } from "./strips.js";
import { date, dateTime, readable, site, t, valueName } from "./words.js";

const FIRST_TEXTS = 3;

const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);
const joined = (...parts) => parts.filter(Boolean).join(" · ");

/** Lists values under the texts that their keys name, and leaves out the empty ones. */
function facts(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  const rows = given.map(([key, value]) => [h("dt", {}, t(key)), h("dd", {}, value)]);
  return rows.length && h("dl", {}, rows);
}

/** Links only into the archive's replay, if there is one: the live address may be anyone's by now. */
export function replayLink(spec, href, content) {
  if (!about.replay || !/^https?:\/\//i.test(href)) return content;
  return h(spec, { href, target: "_blank", rel: "noopener noreferrer" }, icon("external"), content);
}

/** `mark` turns a text into nodes, with the query's words marked. */
export function detailsOf(item, mark) {
  const textSection = (key, texts) => {
    const paragraphs = [texts ?? []].flat().map((text) => h("p.text", { dir: "auto" }, mark(text)));
    const isMarked = (paragraph) => Boolean(paragraph.querySelector("mark"));
    const alwaysShown = Math.max(FIRST_TEXTS, paragraphs.findIndex(isMarked) + 1);
    const showAll = t("showAll", { n: paragraphs.length });
    return paragraphs.length && section(t(key), shortened(paragraphs, alwaysShown, showAll));
  };
  const copyButton = h("button.chip", { onclick: () => copy(citation(item)) }, icon("copy"), t("copyCitation"));
  return h(
    "div.details",
    {},
    ["imgCaption", "imgAlt", "imgTitle"].map((key) => textSection(key, item[key])),
    textSection(drawnWordsKey(item), item.imgText),
    textSection("imgContext", item.imgContext),
    fileFacts(item, mark),
    item.pageURL && [pageFacts(item, mark), pageStrip(item)],
    imageFacts(item, mark),
    recordFacts(item),
    section(t("citation"), h("blockquote", {}, citation(item)), copyButton),
    reportLink(item.shown.link),
  );
}

function drawnWordsKey(item) {
  if (item.scannedPage) return "scanText";
  return item.imgMimeType === "image/svg+xml" ? "svgText" : "imgText";
}

function fileFacts(item, mark) {
  const listed = (values, separator = " · ") => values && mark(values.join(separator));
  const list = facts({
    imgDescription: listed(item.imgDescription),
    imgCreator: listed(item.imgCreator),
    imgRights: listed(item.imgRights),
    imgKeywords: listed(item.imgKeywords, ", "),
    imgTaken: item.imgTaken && date(item.imgTaken),
  });
  return list && section(t("fromFile"), list);
}

function pageFacts(item, mark) {
  const list = facts({
    imgTitle: item.pageTitle && mark(item.pageTitle),
    address: replayLink("a", item.pageLinkToArchive, mark(readable(item.pageURL))),
    captured: dateTime(item.pageTstamp),
  });
  return section(item.pageNumber ? t("pdfPage", { page: String(item.pageNumber) }) : t("thePage"), list);
}

function imageFacts(item, mark) {
  const dates = new Set([item.firstCapture ?? item.imgTstamp, item.lastCapture ?? item.imgTstamp].map(date));
  const named = (filter) => item[filter] && valueName(filter, item[filter]);
  const list = facts({
    address: replayLink("a", item.imgLinkToArchive, mark(readable(item.imgSrc))),
    captured: dateTime(item.imgTstamp),
    size: `${item.imgWidth} × ${item.imgHeight} px`,
    type: joined(valueName("type", item.imgMimeType), named("kind"), named("color")),
    seen: joined(
      t("captures", { n: item.matchingImages }),
      dates.size > 1 && [...dates].join(" – "),
      item.matchingPages && t("pages", { n: item.matchingPages }),
    ),
    safety: item.safe == null ? t("notClassified") : t("safeScore", { n: Math.round(item.safe * 100) }),
  });
  return section(t("theImage"), list);
}

function recordFacts({ source, shown, imgDigest }) {
  const list = facts({
    collection: shown.collection,
    file: source && h("code", {}, source.member ? `${source.file}!/${source.member}` : source.file),
    offset: source && h("code", {}, source.skip ? `${source.offset} + ${source.skip}` : String(source.offset)),
    digest: h("code", {}, imgDigest),
  });
  return section(t("record"), list);
}

function reportLink(link) {
  const address = site.report ?? site.contact;
  if (!address) return null;
  const href = withPlaceholder(address).replace(/\{(link|url)\}/g, () => encodeURIComponent(link));
  return h("section", {}, h("a.quiet", { href }, icon("flag"), t("report")));
}

/** The archive's address may say with {link} where the image's link goes. Otherwise it becomes a parameter. */
function withPlaceholder(address) {
  if (/\{(link|url)\}/.test(address)) return address;
  const isMail = /^mailto:/i.test(address);
  const parameters = isMail ? `subject=${encodeURIComponent(t("report"))}&body={link}` : "link={link}";
  const separator = address.includes("?") ? "&" : "?";
  return address.replace(/#|$/, (end) => separator + parameters + end);
}
