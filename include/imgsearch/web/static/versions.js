// A strip of an image's versions, any of which can be opened, or shown beside it.

import { thumbnail } from "./api.js";
import { h } from "./dom.js";
import { get, go } from "./state.js";
import { date, t } from "./words.js";

export function versionsOf(item, title, versions) {
  const version = ({ imgDigest: digest, ...each }) =>
    h(
      "div",
      {},
      h(
        "button.version",
        { "aria-current": digest === item.imgDigest, onclick: () => go({ image: digest, beside: get("beside") === digest ? item.imgDigest : get("beside") }, { replace: true }) },
        h("img", { loading: "lazy", src: thumbnail(digest), alt: "" }),
        h("span", {}, each.edited ? t("edited") : `${each.imgWidth} × ${each.imgHeight}`),
        h("span.muted", {}, date(each.imgTstamp.slice(0, 6))),
      ),
      digest !== item.imgDigest && h("button.compare", { onclick: () => go({ beside: get("beside") === digest ? "" : digest }, { replace: true }) }, t("compare")),
    );
  return h("section.versions", {}, h("h3", {}, title), h("div", {}, versions.map(version)));
}
