// What interrupts the page: a short message, a question, and the closing that all dialogs share.

import { $, fill, h } from "./dom.js";

let toastTimer;

export function toast(text) {
  clearTimeout(toastTimer);
  fill($("toast"), text).hidePopover();
  $("toast").showPopover();
  toastTimer = setTimeout(() => $("toast").hidePopover(), 2000 + 50 * text.length);
}

/**
 * Asks a question. `answers` gives a label for each answer, and the last is the default.
 * Resolves to the answer's name, or to "" if the dialog is closed without one.
 */
export function ask(title, content, answers) {
  const dialog = $("question");
  const buttons = Object.entries(answers).map(([value, label]) => h("button.quiet", { value }, label));
  buttons.at(-1).className = "primary";
  fill($("question-title"), title);
  fill($("question-content"), content);
  fill(dialog.querySelector("footer"), buttons);
  dialog.returnValue = "";
  dialog.showModal();
  buttons.at(-1).focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.querySelector("[data-close]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("mousedown", ({ target, offsetX: x, offsetY: y }) => {
    const isOutside = x < 0 || y < 0 || x > dialog.offsetWidth || y > dialog.offsetHeight;
    if (target === dialog && isOutside) dialog.close();
  });
}
