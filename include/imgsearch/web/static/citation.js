// The citation of the capture on screen, and the clipboard.

import { about } from "./api.js";
import { toast } from "./dialogs.js";
import { $, h } from "./dom.js";
import { titleOf } from "./items.js";
import { date, dateTime, site, t } from "./words.js";

export function citation(item) {
  const title = titleOf(item).replace(/^(.{120}\S*)\s.+/su, "$1…");
  const now = new Date();
  const today = date(`${now.getFullYear()}-${now.getMonth() + 1}-${now.getDate()}`);
  const sentences = [
    t("cite", { title, url: item.imgSrc, date: dateTime(item.imgTstamp), collection: item.shown.collection }),
    item.imgCreator && t("citeCreator", { names: item.imgCreator.join("; ") }),
    item.pageURL && citePage(item),
    site.name && `${site.name}.`,
    t("citeEnd", { link: about.replay ? item.imgLinkToArchive : item.shown.link, date: today }),
  ];
  return sentences.filter(Boolean).join(" ");
}

function citePage({ pageURL: url, pageTstamp, imgTstamp, pageNumber, shown }) {
  if (shown.uncertain) return t("citeUncertainPage", { url, date: date(pageTstamp) });
  if (pageNumber) return t("citeDocument", { url, page: String(pageNumber) });
  return t(date(pageTstamp) === date(imgTstamp) ? "citePage" : "citeDatedPage", { url, date: date(pageTstamp) });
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
