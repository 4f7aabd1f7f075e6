// How an image is named. All of it comes from `shown`, the one sighting that the server chose for it.

import { readable, t } from "./words.js";

const SAYS_NOTHING = /^\P{L}*(imagem?|img|photo|foto|picture)?\P{L}*$/iu;

export function titleOf(item) {
  const { imgTitle, imgAlt, imgCaption } = item.shown;
  const drawnWords = item.imgText?.slice(0, 4).join(" ");
  const candidates = [imgTitle, imgAlt, imgCaption, drawnWords, item.imgDescription, item.pageTitle].flat();
  const fileName = readable(item.imgSrc.split(/[?#]/)[0].split("/").at(-1));
  return candidates.find((text) => text && !SAYS_NOTHING.test(text)) ?? (fileName || t("untitled"));
}

/** Returns the address's parameters that open the viewer on this image and capture. */
export const viewing = (item) => ({ image: item.imgDigest, capture: item.shown.capture });

export const isNearest = (item) => Boolean(item.matchedBy?.includes("nearest"));

/** Says why a search lists the image. */
export const reasonFor = (item) => t(`matchedBy.${item.matchedBy.length > 1 ? "both" : item.matchedBy[0]}`);
