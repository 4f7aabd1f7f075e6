// The page's language, and how numbers, dates and addresses are written in it.

import { $ } from "./dom.js";
import { icon } from "./icons.js";

/** The server puts these in the page: the archive's name and links, the language and its texts. */
export const site = JSON.parse($("given").textContent);
export const { language, languages, texts } = site;

const locale = { en: "en-GB", pt: "pt-PT" }[language] ?? language;
const dateFormat = (parts) => new Intl.DateTimeFormat(locale, { ...parts, calendar: "gregory", timeZone: "UTC" });
const months = dateFormat({ year: "numeric", month: "long" });
const days = dateFormat({ year: "numeric", month: "long", day: "numeric" });

export const number = new Intl.NumberFormat(locale).format;
export const percent = new Intl.NumberFormat(locale, { style: "percent", maximumSignificantDigits: 3 }).format;

/** Returns a text with its placeholders filled. Of a text that is "one|many", {n} chooses the form. */
export function t(key, values = {}) {
  const forms = texts[key].split("|");
  const form = values.n === 1 ? forms[0] : forms.at(-1);
  return form.replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

/** Writes "12 images", or "About 12 images" if the number is not exact. */
export function counted(key, n, isExact = true) {
  return isExact ? t(key, { n }) : t("about", { count: t(key, { n }) });
}

/** Writes a filter's value as a person would say it. */
export function valueName(filter, value) {
  if (filter === "type") return value.replace(/^(image\/)?(x-)?|\+xml$/g, "").toUpperCase();
  return `${filter}.${value}` in texts ? t(`${filter}.${value}`) : value;
}

/** Writes the year, month or day that yyyyMMddHHmmss begins with. What is no date stays as it is. */
export function date(stamp) {
  const [, year, month, day] = stamp.match(/^(\d{4})\D?(\d\d?)?\D?(\d\d?)?/) ?? [];
  if (!month) return year ?? stamp;
  const time = new Date(Date.UTC(year, month - 1, day ?? 1));
  if (time.getUTCMonth() !== month - 1) return stamp;
  return (day ? days : months).format(time);
}

export const dateTime = (stamp) => `${date(stamp)}, ${stamp.slice(8).match(/../g).join(":")} UTC`;

/** Decodes an address, but for the characters that cannot be seen. */
export function readable(url) {
  try {
    return decodeURI(url).replace(/\p{C}/gu, encodeURIComponent);
  } catch {
    return url;
  }
}

/** Gives the elements of the page's HTML their texts, labels and icons. */
export function translatePage() {
  for (const element of document.querySelectorAll("[data-text], [data-label], [data-icon]")) {
    const { text, label } = element.dataset;
    if (text) element.append(t(text));
    if (element.dataset.icon) element.prepend(icon(element.dataset.icon));
    if (label) element.setAttribute("aria-label", t(label));
    if (label && element.matches("button")) element.title = t(label);
  }
}
