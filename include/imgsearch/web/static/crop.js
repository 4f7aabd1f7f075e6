// The uploaded picture, with a box around the part that is searched by. Drag for a new box; arrows move it, or with Shift size it.

import { $, fill, h } from "./dom.js";
import { t } from "./words.js";

const LEAST = 16;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let drawn;

const within = (value, least, most) => Math.round(Math.min(Math.max(value, least), most));

/** `choose` is given left, top, width and height in the picture's pixels. */
export function drawCrop(upload, choose) {
  if (upload === drawn) return;
  $("crop").hidden = !(drawn = upload);
  if (!upload) return;
  const hadFocus = $("crop").contains(document.activeElement);
  let [crop, start, timer] = [upload.crop];
  const whole = () => [0, 0, picture.naturalWidth, picture.naturalHeight];
  const show = (next) => (crop = next).forEach((pixels, at) => box.style.setProperty(["left", "top", "width", "height"][at], `${(100 * pixels) / whole()[2 + (at % 2)]}%`));
  const pointed = ({ clientX, clientY }) => {
    const { left, top, width, height } = picture.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map((share, at) => within(share * whole()[2 + at], 0, whole()[2 + at]));
  };
  const onkeydown = (event) => {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    const [next, first] = [[...crop], event.shiftKey ? 2 : 0];
    STEPS[event.key].forEach((step, at) => (next[first + at] = within(crop[first + at] + (step * whole()[2 + at]) / 25, first && LEAST, whole()[2 + at] - crop[2 - first + at])));
    show(next);
    clearTimeout(timer);
    timer = setTimeout(() => choose(crop), 700);
  };
  const dragging = {
    onpointerdown: (event) => {
      start = pointed(event);
      event.currentTarget.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => start && show([...pointed(event).map((to, at) => Math.min(to, start[at])), ...pointed(event).map((to, at) => Math.abs(to - start[at]))]),
    onpointerup: (event) => {
      const isBox = start && pointed(event).every((to, at) => Math.abs(to - start[at]) >= LEAST);
      start = null;
      isBox ? choose(crop) : show(upload.crop ?? whole());
    },
  };
  const picture = h("img", { src: upload.src, alt: "", draggable: "false", onload: () => show(crop ?? whole()), onerror: () => ($("crop").hidden = true) });
  const box = h("div.box", { tabindex: 0, role: "group", "aria-label": t("cropKeys"), onkeydown });
  const reset = upload.crop && h("button.quiet", { onclick: () => choose("") }, t("wholePicture"));
  fill($("crop"), h("div.cropped", dragging, picture, box), h("div", {}, h("p.muted", {}, t("cropHelp")), reset));
  if (hadFocus) box.focus({ preventScroll: true });
}
