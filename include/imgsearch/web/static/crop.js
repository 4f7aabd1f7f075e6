// The uploaded picture, with a box around the part that is searched by.
// A drag makes a new box. The arrow keys move it, or with Shift resize it.

import { $, fill, h } from "./dom.js";
import { t } from "./words.js";

const SMALLEST = 16; // pixels on a side
const KEY_STEP = 1 / 25; // of the picture's side
const KEY_PAUSE = 700; // milliseconds after the last key, at which the search runs
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let drawnUpload;

const clamp = (value, least, most) => Math.round(Math.min(Math.max(value, least), most));

/** A crop is [left, top, width, height] in the picture's pixels. `choose` is given one, or "" for the whole picture. */
export function drawCrop(upload, choose) {
  if (upload === drawnUpload) return;
  drawnUpload = upload;
  $("crop").hidden = !upload;
  if (!upload) return;
  const hadFocus = $("crop").contains(document.activeElement);
  const cropper = new Cropper(upload, choose);
  const reset = upload.crop && h("button.quiet", { onclick: () => choose("") }, t("wholePicture"));
  fill($("crop"), cropper.element, h("div", {}, h("p.muted", {}, t("cropHelp")), reset));
  if (hadFocus) cropper.box.focus({ preventScroll: true });
}

class Cropper {
  constructor(upload, choose) {
    this.upload = upload;
    this.choose = choose;
    this.picture = h("img", { src: upload.src, alt: "", draggable: "false", onload: () => this.showSearched() });
    this.picture.addEventListener("error", () => $("crop").setAttribute("hidden", ""));
    this.box = h("div.box", { tabindex: 0, role: "group", "aria-label": t("cropKeys") });
    this.box.addEventListener("keydown", (event) => this.nudge(event));
    this.element = h("div.cropped", {}, this.picture, this.box);
    this.element.addEventListener("pointerdown", (event) => this.startDrag(event));
    this.element.addEventListener("pointermove", (event) => this.dragStart && this.show(this.draggedTo(event)));
    this.element.addEventListener("pointerup", (event) => this.dragStart && this.endDrag(event));
  }

  show(crop) {
    this.crop = crop;
    const [left, top, width, height] = crop;
    const across = (pixels) => `${(100 * pixels) / this.picture.naturalWidth}%`;
    const down = (pixels) => `${(100 * pixels) / this.picture.naturalHeight}%`;
    Object.assign(this.box.style, { left: across(left), top: down(top), width: across(width), height: down(height) });
  }

  showSearched() {
    this.show(this.upload.crop ?? [0, 0, this.picture.naturalWidth, this.picture.naturalHeight]);
  }

  pixelAt({ clientX, clientY }) {
    const { naturalWidth, naturalHeight } = this.picture;
    const { left, top, width, height } = this.picture.getBoundingClientRect();
    const x = clamp(((clientX - left) / width) * naturalWidth, 0, naturalWidth);
    const y = clamp(((clientY - top) / height) * naturalHeight, 0, naturalHeight);
    return { x, y };
  }

  startDrag(event) {
    this.dragStart = this.pixelAt(event);
    this.element.setPointerCapture(event.pointerId);
  }

  draggedTo(event) {
    const start = this.dragStart;
    const end = this.pixelAt(event);
    return [Math.min(start.x, end.x), Math.min(start.y, end.y), Math.abs(end.x - start.x), Math.abs(end.y - start.y)];
  }

  endDrag(event) {
    const crop = this.draggedTo(event);
    const [, , width, height] = crop;
    this.dragStart = null;
    if (width >= SMALLEST && height >= SMALLEST) this.choose(crop);
    else this.showSearched();
  }

  nudge(event) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const { naturalWidth, naturalHeight } = this.picture;
    const across = ARROWS[event.key][0] * naturalWidth * KEY_STEP;
    const down = ARROWS[event.key][1] * naturalHeight * KEY_STEP;
    let [left, top, width, height] = this.crop;
    if (event.shiftKey) {
      width = clamp(width + across, SMALLEST, naturalWidth - left);
      height = clamp(height + down, SMALLEST, naturalHeight - top);
    } else {
      left = clamp(left + across, 0, naturalWidth - width);
      top = clamp(top + down, 0, naturalHeight - height);
    }
    this.show([left, top, width, height]);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.choose(this.crop), KEY_PAUSE);
  }
}
