// The viewer's strips of thumbnails: an image's versions, and the other images of its page.

import { call, thumbnail } from "./api.js";
import { fill, h } from "./dom.js";
import { titleOf, viewing } from "./items.js";
import { freshSearch, get, go, linkTo, safeParameter } from "./state.js";
import { t } from "./words.js";

const FROM_PAGE = 12; // thumbnails

const picture = (item, alt = "") => h("img", { loading: "lazy", src: thumbnail(item.imgDigest), alt });

/** Any version can be opened, or shown beside `item`. */
export function versionStrip(item, title, versions) {
  const entry = (version) => {
    const isCurrent = version.imgDigest === item.imgDigest;
    const isBeside = () => get("beside") === version.imgDigest;
    const open = () =>
      go({ ...viewing(version), beside: isBeside() ? item.imgDigest : get("beside") }, { replace: true });
    const compare = () => go({ beside: isBeside() ? "" : version.imgDigest }, { replace: true });
    const button = h(
      "button.version",
      { "aria-current": isCurrent, onclick: isCurrent ? null : open },
      picture(version),
      h("span", {}, version.edited ? t("edited") : `${version.imgWidth} × ${version.imgHeight}`),
      h("span.muted", {}, version.shown.time.slice(0, 4)),
    );
    const compareButton = h("button.compare", { "data-key": version.imgDigest, onclick: compare }, t("compare"));
    return h("div", {}, button, !isCurrent && compareButton);
  };
  return h("section.strip", {}, h("h3", {}, title), h("div", {}, versions.map(entry)));
}

/** Returns a section that fills itself, and stays hidden if the page has no other image. */
export function pageStrip(item) {
  const strip = h("section.strip.from-page", { hidden: "" });
  const search = { pageURL: item.pageURL, ...safeParameter() };
  const entry = (other) => {
    const attributes = {
      title: titleOf(other),
      onclick: () => go({ ...viewing(other), beside: "" }, { replace: true }),
    };
    return h("button.version", attributes, picture(other, titleOf(other)));
  };
  const draw = ({ responseItems }) => {
    const others = responseItems.filter((other) => (other.group ?? other.imgDigest) !== (item.group ?? item.imgDigest));
    const heading = h("h3", {}, t("fromPage"));
    const all = linkTo("a.quiet", freshSearch(search), t("showAsResults"));
    fill(strip, heading, h("div", {}, others.map(entry)), all).hidden = !others.length;
  };
  call("imagesearch", { ...search, fold: true, maxItems: FROM_PAGE, more: "shown,group" }).then(draw, () =>
    strip.remove(),
  );
  return strip;
}
