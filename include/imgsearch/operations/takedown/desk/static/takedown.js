// Takedown: from a target or a picture, through its preview, to a request.

import { $, call, element, fill, handled, NOT_CATCHING_UP, tell } from "./common.js";
import { inWords, listing } from "./listing.js";

const MOST_UPLOAD_BYTES = 20 * 2 ** 20;

// What the preview on the screen was made for. Only that is ever blocked.
let previewed = null;

function clearPreview() {
  previewed = null;
  fill($("preview"));
  $("block-form").hidden = true;
}

async function preview(form) {
  clearPreview();
  const asked = { form, spared: { images: new Set(), pages: new Set() } };
  previewed = asked;
  tell("Looking for all that would go…");
  const outcome = await call("POST", "preview", form);
  if (previewed !== asked) return;
  tell();
  const effect = outcome.images.length
    ? `This would hide ${inWords(outcome)} Untick what is to stay.`
    : "The archive has no such image now. Check the spelling. A block also holds for later crawls.";
  const rest = !outcome.whole && " In an archive this large, the block goes on looking for versions afterwards.";
  fill(
    $("preview"),
    element("h2", {}, `Block ${outcome.described}`),
    element("p", {}, effect, rest),
    listing(outcome, asked.spared),
  );
  $("block-form").hidden = false;
}

function inBase64(file) {
  if (file.size > MOST_UPLOAD_BYTES) throw new Error("The picture is over the limit of 20 MiB. Shrink it.");
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

async function previewTarget() {
  $("upload").value = "";
  await preview({ target: $("target").value, exact: $("exact").checked });
}

async function previewUpload() {
  clearPreview();
  const [file] = $("upload").files;
  if (!file) return;
  $("target").value = "";
  $("exact").checked = false;
  await preview({ upload: await inBase64(file) });
}

async function block() {
  const { form, spared } = previewed;
  const choices = { reason: $("reason").value, spared_images: [...spared.images], spared_pages: [...spared.pages] };
  const made = await call("POST", "requests", { ...form, ...choices });
  clearPreview();
  $("target-form").reset();
  $("block-form").reset();
  const link = element("a", { href: `#request/${made.request}` }, `Request ${made.request}`);
  tell([link, ` is in force. It newly hides ${inWords(made)}`], !made.catchingUp && NOT_CATCHING_UP);
}

$("target-form").addEventListener("submit", handled(previewTarget));
$("target").addEventListener("input", clearPreview);
$("exact").addEventListener("change", clearPreview);
$("upload").addEventListener("change", handled(previewUpload));
$("block-form").addEventListener("submit", handled(block));
