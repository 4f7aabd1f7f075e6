// The thumbnails and pages that a request hides, or would.

import { counted, element, thumbnailOf } from "./common.js";

const AT_ONCE = 120;
const RELATIONS = { named: "The image", version: "Version", linked: "Linked", copy: "Copy" };

export function inWords({ hidden, changed, pageCount }) {
  const changes = changed
    ? ` ${counted(changed, "image")} that other captures keep will lose some words or history.`
    : "";
  return `${counted(hidden, "image")}, and what ${counted(pageCount, "page")} said about ${hidden === 1 && !changed ? "it" : "them"}.${changes}`;
}

/** With `spared`, the sets of unticked images and pages, each that the request can do without has a checkbox. */
export function listing(outcome, spared) {
  const imageBoxes = new Map();

  function tick(set, key, optional, changed = () => {}) {
    const box = element("input", { type: "checkbox", checked: !set.has(key), disabled: !optional });
    box.addEventListener("change", () => {
      if (box.checked) set.delete(key);
      else set.add(key);
      changed(box.checked);
    });
    return box;
  }

  // A page that stays keeps its images, unless the curator ticks them again.
  function tickImages(page, checked) {
    for (const digest of page.images) {
      if (checked) spared.images.delete(digest);
      else spared.images.add(digest);
      if (imageBoxes.has(digest)) imageBoxes.get(digest).checked = checked;
    }
  }

  function tile(image) {
    if (spared) imageBoxes.set(image.digest, tick(spared.images, image.digest, image.optional));
    const picture = element("img", { loading: "lazy", src: thumbnailOf(image.digest), alt: "" });
    const kind = image.stays ? "Stays, with fewer words" : (RELATIONS[image.relation] ?? "Goes");
    const caption = element("b", {}, ` ${kind}, ${image.width}\u00a0×\u00a0${image.height}`);
    const address = element("span", { className: "quiet" }, image.url.slice(0, 200));
    return element(
      "li",
      {},
      element(spared ? "label" : "div", {}, picture, imageBoxes.get(image.digest), caption, address),
    );
  }

  function line(page) {
    const box =
      spared && page.blocked && tick(spared.pages, page.surt, page.optional, (checked) => tickImages(page, checked));
    const loss = page.blocked ? "" : ` · stays, without ${counted(page.images.length, "image")}`;
    const address = element("span", { className: "quiet" }, page.url, loss);
    return element("li", {}, element(box ? "label" : "div", {}, box, ` ${page.title || "No title"}`, address));
  }

  const isCut = outcome.images.length < outcome.hidden + outcome.changed || outcome.pages.length < outcome.pageCount;
  return [
    isCut && element("p", {}, "There are too many to list them all. Those that are not listed go too."),
    part("Images", "tiles", outcome.images, tile),
    part("Pages", "pages", outcome.pages, line),
  ];
}

function part(heading, className, items, render) {
  if (!items.length) return [];
  const list = element("ul", { className });
  const more = element("button", { type: "button", className: "plain", onclick: showMore });
  function showMore() {
    list.append(...items.slice(list.children.length, list.children.length + AT_ONCE).map(render));
    more.textContent = `Show more (${(items.length - list.children.length).toLocaleString("en")} left)`;
    more.hidden = list.children.length === items.length;
  }
  showMore();
  return [element("h2", {}, heading), list, more];
}
