// The page's language, and how things are written in it.

import { $, icon } from "./dom.js";

/** What the server put in the page: the archive's name and links, the language and its texts. */
export const site = JSON.parse($("given").textContent);
export const { language, languages, texts } = site;

const SAYS_NOTHING = /^\P{L}*(imagem?|img|photo|foto|picture)?\P{L}*$/iu;

const locale = { en: "en-GB", pt: "pt-PT" }[language] ?? language;
const numbers = new Intl.NumberFormat(locale);
const months = new Intl.DateTimeFormat(locale, { month: "short", timeZone: "UTC" });

export const number = (value) => numbers.format(value);
export const percent = new Intl.NumberFormat(locale, { style: "percent", maximumSignificantDigits: 3 }).format;

/** A text that is "one|many" is chosen by {n}. */
export function t(key, values = {}) {
  const forms = texts[key].split("|");
  const write = (_, name) => (typeof values[name] === "number" ? number(values[name]) : values[name]);
  return (values.n === 1 ? forms[0] : forms.at(-1)).replace(/\{(\w+)\}/g, write);
}

/** A filter's value as a person would say it. */
export function valueName(filter, value) {
  if (filter === "type") return value.replace(/^(image\/)?(x-)?|\+xml$/g, "").toUpperCase();
  return `${filter}.${value}` in texts ? t(`${filter}.${value}`) : value;
}

/** From as much of yyyyMMddHHmmss as there is. */
export function date(stamp) {
  const [, year, month, day] = stamp.match(/^(\d{4})(\d\d)?(\d\d)?/) ?? [, stamp];
  const name = month && months.format(Date.UTC(2000, month - 1)).replace(".", "");
  return [day && Number(day), name, year].filter(Boolean).join(" ");
}

export const dateTime = (stamp) => `${date(stamp)}, ${stamp.slice(8).match(/../g).join(":")} UTC`;

export function readable(url) {
  try {
    return decodeURI(url).replace(/\p{C}/gu, encodeURIComponent);
  } catch {
    return url;
  }
}

export const siteOf = (item) => (item.pageURL ?? item.screenshotOf ?? item.imgSrc).match(/^\w+:\/\/(?:[^/@]*@)?(?:www\.)?([^/:?#]*)/)?.[1] ?? "";

export function titleOf(item) {
  const own = [item.imgTitle, item.imgAlt, item.imgCaption, item.imgText?.slice(0, 4).join(" "), item.imgDescription, item.pageTitle].flat().find((text) => text && !SAYS_NOTHING.test(text));
  return own ?? (readable(item.imgSrc.split(/[?#]/)[0].split("/").at(-1)) || t("untitled"));
}

export function translatePage() {
  for (const element of document.querySelectorAll("[data-text], [data-label], [data-icon]")) {
    const { text, label, icon: picture } = element.dataset;
    if (text) element.append(t(text));
    if (picture) element.prepend(icon(picture));
    if (label) element.setAttribute("aria-label", t(label));
    if (label && element.matches("button")) element.title = t(label);
  }
}
