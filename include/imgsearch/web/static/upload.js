// Search by a picture that is chosen, dropped or pasted.

import { about, call, thumbnail } from "./api.js";
import { drawCrop } from "./crop.js";
import { toast } from "./dialogs.js";
import { $, fill, h } from "./dom.js";
import { explain } from "./errors.js";
import { icon } from "./icons.js";
import { byPicture, get, go, safeParameter, startOver } from "./state.js";
import { t } from "./words.js";

const dialog = $("upload");
const uploads = new Map(); // each one's file, address and crop, by the `example` that stands for it
let isDraggingOurs = false; // a picture of the page itself

const sizeLimit = () => ({ n: about.maxUploadBytes / 2 ** 20 });
const carriesFile = (event) => about.vectors && !isDraggingOurs && event.dataTransfer.types.includes("Files");

export function openUpload() {
  report(t("notKept", sizeLimit()));
  if (!dialog.open) dialog.showModal();
}

/** Draws the picture that is searched by, inside the search box. */
export function drawExample() {
  const upload = uploads.get(get("example"));
  const src = get("similar") ? thumbnail(get("similar")) : upload?.src;
  const onerror = (event) => event.target.replaceWith(icon("image"));
  const onclick = () => {
    go({ similar: "", example: "" });
    $("q").focus();
  };
  const remove = { type: "button", "aria-label": t("removeExample"), title: t("removeExample"), onclick };
  fill($("example"), h("button", remove, src ? h("img", { src, alt: "", onerror }) : icon("image"), icon("close")));
  const isShown = byPicture() && !get("selection");
  $("example").hidden = !isShown;
  $("q").placeholder = t(isShown ? "addWords" : "placeholder");
  drawCrop(upload, (crop) => searchByPart({ ...upload, crop }));
}

function report(text, { isFailure = false } = {}) {
  fill($("upload-status"), text).classList.toggle("failed", isFailure);
}

async function send(upload) {
  const request = { method: "POST", body: upload.file, headers: { "Content-Type": "application/octet-stream" } };
  const { example, crop } = await call("imagesearch", { maxItems: 0, crop: String(upload.crop) }, request);
  uploads.set(example, { ...upload, crop });
  return example;
}

async function searchByPart(upload) {
  try {
    go({ example: await send(upload) });
  } catch (error) {
    toast(explain(error));
  }
}

async function searchByFile(file) {
  openUpload();
  if (file.size > about.maxUploadBytes) return report(t("tooLarge", sizeLimit()), { isFailure: true });
  report(t("reading"));
  try {
    const example = await send({ file, src: URL.createObjectURL(file), crop: "auto" });
    if (!dialog.open) return;
    dialog.close();
    startOver({ example, ...safeParameter() });
  } catch (error) {
    report(explain(error), { isFailure: error.code !== "busy" });
  }
}

$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) searchByFile(target.files[0]);
  target.value = "";
});
addEventListener("paste", (event) => {
  const file = about.vectors && [...event.clipboardData.files].find(({ type }) => type.startsWith("image/"));
  if (!file) return;
  event.preventDefault();
  searchByFile(file);
});
for (const type of ["dragstart", "dragend"]) {
  addEventListener(type, () => {
    isDraggingOurs = type === "dragstart";
  });
}
addEventListener("dragover", (event) => {
  if (!carriesFile(event)) return;
  event.preventDefault();
  if (!dialog.open) openUpload();
});
addEventListener("drop", (event) => {
  if (!carriesFile(event)) return;
  event.preventDefault();
  if (event.dataTransfer.files.length) searchByFile(event.dataTransfer.files[0]);
});
