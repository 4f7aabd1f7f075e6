// Search by a picture that is chosen, dropped or pasted.

import { about, call, thumbnail } from "./api.js";
import { drawCrop } from "./crop.js";
import { $, fill, h, icon, toast } from "./dom.js";
import { byPicture, get, go, safeParameter, startOver } from "./state.js";
import { t } from "./words.js";

const dialog = $("upload");
const uploads = new Map(); // by the `example` that stands for each: its file, address and crop
const megabytes = () => ({ n: about.maxUploadBytes / 2 ** 20 });

export function openUpload() {
  report(t("notKept", megabytes()));
  if (!dialog.open) dialog.showModal();
}

/** The picture being searched by, inside the search box. */
export function drawExample() {
  const upload = uploads.get(get("example"));
  const src = get("similar") ? thumbnail(get("similar")) : upload?.src;
  const onerror = (event) => event.target.replaceWith(icon("image"));
  const remove = { type: "button", "aria-label": t("removeExample"), title: t("removeExample"), onclick: () => go({ similar: "", example: "" }) };
  fill($("example"), h("button", remove, src ? h("img", { src, alt: "", onerror }) : icon("image"), icon("close"))).hidden = !byPicture();
  $("q").placeholder = t(byPicture() ? "addWords" : "placeholder");
  drawCrop(upload, (crop) => send({ ...upload, crop }).then((example) => go({ example }), (error) => toast(error.message || t("tryLater"))));
}

function report(text, failed = false) {
  fill($("upload-status"), text).classList.toggle("failed", failed);
}

async function send(upload) {
  const sent = { method: "POST", body: upload.file, headers: { "Content-Type": "application/octet-stream" } };
  const { example, crop } = await call("imagesearch", { maxItems: 0, crop: upload.crop }, sent);
  uploads.set(example, { ...upload, crop });
  return example;
}

async function searchBy(file) {
  openUpload();
  if (file.size > about.maxUploadBytes) return report(t("tooLarge", megabytes()), true);
  report(t("reading"));
  try {
    const example = await send({ file, src: URL.createObjectURL(file), crop: "auto" });
    if (!dialog.open) return;
    dialog.close();
    startOver({ example, ...safeParameter() });
  } catch (error) {
    report(error.message ? `${t("refused")} ${error.message}` : t("tryLater"), true);
  }
}

let draggingOurs = false;
const carriesFile = (event) => about.vectors && !draggingOurs && event.dataTransfer.types.includes("Files");

$("choose").addEventListener("click", () => $("file").click());
$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) searchBy(target.files[0]);
  target.value = "";
});
addEventListener("paste", (event) => {
  const file = about.vectors && [...event.clipboardData.files].find((each) => each.type.startsWith("image/"));
  if (!file) return;
  event.preventDefault();
  searchBy(file);
});
addEventListener("dragstart", () => (draggingOurs = true));
addEventListener("dragend", () => (draggingOurs = false));
addEventListener("dragover", (event) => {
  if (!carriesFile(event)) return;
  event.preventDefault();
  if (!dialog.open) openUpload();
});
addEventListener("drop", (event) => {
  if (!carriesFile(event)) return;
  event.preventDefault();
  if (event.dataTransfer.files.length) searchBy(event.dataTransfer.files[0]);
});
