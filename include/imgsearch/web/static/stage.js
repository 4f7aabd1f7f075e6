// The viewer's pictures: the open one, and the version that is compared with it.

import { call, imagePath, original, thumbnail } from "./api.js";
import { $, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { titleOf } from "./items.js";
import { get, go, isSafe, picked, safeParameter } from "./state.js";
import { date, t } from "./words.js";

let besideDigest = "";

/** Without a `capture`, the server chooses the one that the search's filters match, unless those are wrong. */
export async function fetchDetails(digest, capture) {
  const ask = (parameters) => call(imagePath(digest), { ...parameters, capture, ...safeParameter() });
  try {
    return await ask(picked(["q", "from", "to", "siteSearch", "collection", "pageURL", "foundIn"]));
  } catch (error) {
    if (error.status === 400) return ask({});
    throw error;
  }
}

/** The thumbnail stands in, at the final size, until the original has come. */
export function pictureOf(item) {
  const frame = h("div.shown", { style: { "--width": item.imgWidth, "--height": item.imgHeight } });
  const onload = () => frame.classList.add("loaded");
  const file = h("a", { href: original(item.imgDigest), download: "" }, t("downloadFile"));
  const onerror = (event) => event.target.replaceWith(h("p.caveat", {}, t("thumbnailOnly"), " ", file));
  return fill(
    frame,
    h("img.preview", { src: thumbnail(item.imgDigest), alt: "" }),
    h("img.original", { src: original(item.imgDigest), alt: titleOf(item), onload, onerror }),
  );
}

/** A link can lead to an image that safe search would not list. That one is shown only when asked for. */
export function guardedPictureOf(item) {
  if (!isSafe() || (item.safe != null && !item.flagged)) return pictureOf(item);
  const reveal = h("button.primary", { onclick: () => cover.replaceWith(pictureOf(item)) }, t("showAnyway"));
  const cover = h("div.message", {}, icon("shield"), h("p", {}, t("maybeUnsafe")), reveal);
  return cover;
}

export async function drawBeside() {
  const digest = get("beside") === get("image") ? "" : get("beside");
  if (digest === besideDigest) return;
  besideDigest = digest;
  const other = digest && (await fetchDetails(digest).catch(() => null));
  if (digest !== besideDigest) return;
  $("beside").hidden = !other;
  fill($("beside"), other && [guardedPictureOf(other), besideLabel(other.shown)]);
  if (other) $("viewer").scrollTop = 0; // on a phone the pictures are above the panel
}

function besideLabel({ site, time }) {
  const onclick = () => go({ beside: "" }, { replace: true });
  const origin = h("span.origin", {}, h("span.name", {}, site), h("span", {}, date(time)));
  return h("button.chip", { onclick, title: t("close") }, origin, icon("close"));
}
