// All that is known of one image.

import { about } from "./api.js";
import { $, h, icon, toast } from "./dom.js";
import { date, dateTime, readable, site, t, titleOf, valueName } from "./words.js";

const FIRST_TEXTS = 3;

export const externalLink = (spec, href, ...content) =>
  /^https?:\/\//i.test(href) ? h(spec, { href, target: "_blank", rel: "noopener noreferrer" }, icon("external"), content) : content;

export function citation(item) {
  const words = titleOf(item).replace(/^(.{120}\S*)\s.+/su, "$1…");
  const today = new Date().toISOString().slice(0, 10).replaceAll("-", "");
  const capture = item.match ?? item;
  return [
    t("cite", { title: words, url: capture.imgSrc, date: dateTime(capture.imgTstamp), collection: [capture.collection].flat().join(", ") }),
    item.imgCreator && t("citeCreator", { names: item.imgCreator.join("; ") }),
    capture.pageURL && t("citePage", { url: capture.pageURL }),
    site.name && `${site.name}.`,
    t("citeEnd", { link: about.replay ? capture.imgLinkToArchive : item.permanentLink, date: date(today) }),
  ].filter(Boolean).join(" ");
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // Browsers offer the clipboard API only over HTTPS and on localhost.
    const field = $("panel").appendChild(h("textarea", {}, text));
    field.select();
    document.execCommand("copy");
    field.remove();
  }
  toast(t("copied"));
}

export function detailsOf(item) {
  const { file, member, offset, skip } = item.source;
  const [first, last] = [item.firstCapture ?? item.imgTstamp, item.lastCapture ?? item.imgTstamp];
  const looks = [valueName("type", item.imgMimeType), item.kind && valueName("kind", item.kind), item.color && valueName("color", item.color)];
  const seen = [t("captures", { n: item.matchingImages }), item.matchingPages && t("pages", { n: item.matchingPages })];
  return h(
    "div.details",
    {},
    ["imgCaption", "imgAlt", "imgTitle"].map((name) => item[name] && section(t(name), texts(item[name]))),
    item.imgText && section(t(item.imgMimeType === "image/svg+xml" ? "svgText" : "imgText"), texts(item.imgText)),
    ownFacts(item),
    item.match?.pageURL && item.match.pageLinkToArchive !== item.pageLinkToArchive && section(t("matchingPage"), pageFacts(item.match)),
    item.pageURL && section(t("firstPage"), pageFacts(item)),
    section(
      t("theImage"),
      facts(
        [t("address"), addressOf(item.imgSrc, item.imgLinkToArchive)],
        [t("captured"), date(first) === date(last) ? dateTime(first) : `${date(first)} – ${date(last)}`],
        [t("size"), `${item.imgWidth} × ${item.imgHeight} px`],
        [t("type"), looks.filter(Boolean).join(" · ")],
        [t("seen"), seen.filter(Boolean).join(" · ")],
        [t("safety"), item.safe == null ? t("notClassified") : t("safeScore", { n: Math.round(item.safe * 100) })],
      ),
    ),
    section(
      t("record"),
      facts(
        [t("collection"), item.collection.join(", ")],
        [t("file"), h("code", {}, member ? `${file}!/${member}` : file)],
        [t("offset"), h("code", {}, skip ? `${offset} + ${skip}` : String(offset))],
        ["SHA-256", h("code", {}, item.imgDigest)],
      ),
    ),
    section(
      t("citation"),
      h("blockquote", {}, citation(item)),
      h("button.chip", { onclick: () => copy(citation(item)) }, icon("copy"), t("copyCitation")),
    ),
    reportLink(item),
  );
}

function ownFacts(item) {
  const told = ["imgDescription", "imgCreator", "imgRights", "imgKeywords"].map((name) => [t(name), item[name]?.join(name === "imgKeywords" ? ", " : " · ")]);
  told.push([t("imgTaken"), item.imgTaken && date(item.imgTaken)]);
  return told.some(([, value]) => value) && section(t("fromFile"), facts(...told));
}

/** The archive's address may say where the link goes, with {link}. */
function reportLink({ permanentLink }) {
  const to = site.report ?? site.contact;
  if (!to) return null;
  const asked = /^mailto:/i.test(to) ? `subject=${encodeURIComponent(t("report"))}&body={link}` : "link={link}";
  const template = /\{(link|url)\}/.test(to) ? to : to.replace(/#|$/, (end) => `${to.includes("?") ? "&" : "?"}${asked}${end}`);
  return h("section", {}, h("a.quiet", { href: template.replace(/\{(link|url)\}/g, () => encodeURIComponent(permanentLink)) }, icon("flag"), t("report")));
}

const section = (title, ...content) => h("section", {}, h("h3", {}, title), content);
const facts = (...pairs) => h("dl", {}, pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

const pageFacts = (page) =>
  facts([t("imgTitle"), page.pageTitle], [t("address"), addressOf(page.pageURL, page.pageLinkToArchive)], [t("captured"), dateTime(page.pageTstamp)]);

/** It links only into the archive's replay: the live address may be anyone's by now. */
const addressOf = (url, replayed) => (about.replay ? externalLink("a", replayed, readable(url)) : readable(url));

function texts(all) {
  const paragraphs = all.map((text) => h("p.text", { dir: "auto" }, text));
  if (all.length <= FIRST_TEXTS + 1) return paragraphs;
  const onclick = (event) => event.currentTarget.replaceWith(...paragraphs.slice(FIRST_TEXTS));
  return [paragraphs.slice(0, FIRST_TEXTS), h("button.quiet", { onclick }, t("showAll", { n: all.length }))];
}
