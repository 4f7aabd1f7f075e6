// Exports of the results on screen, or of the selection.

import { ApiError, about, call, encoded, url } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { $, fill, h, pageLink } from "./dom.js";
import { explain } from "./errors.js";
import { icon } from "./icons.js";
import { closingMenu } from "./menu.js";
import { results, search } from "./results.js";
import { selected, selectionParameters } from "./selection.js";
import { t } from "./words.js";

// The parameters of each format, by the key of its text.
const LISTS = { csv: { format: "csv" }, jsonl: { format: "jsonl" } };
const WITH_PICTURES = {
  dataset: { format: "dataset" },
  thumbnails: { format: "dataset", thumbnails: true },
  warc: { format: "warc" },
};

export function exportRows() {
  const run = results();
  if (run.selection && !selected().length) return h("p.muted", {}, t("noSelection"));
  const tooMany = run.isExact && run.total > about.maxZipped;
  const rows = (formats) => Object.entries(formats).map(([key, format]) => exportRow(run, key, format));
  return [
    rows(LISTS),
    h("hr"),
    tooMany ? h("p.muted", {}, t("tooManyZipped", { n: about.maxZipped })) : rows(WITH_PICTURES),
  ];
}

function exportRow(run, key, format) {
  const parameters = { ...(run.selection ? selectionParameters(selected()) : run.parameters), ...format };
  const start = closingMenu(() => checkAndDownload(run, parameters).catch(showFailure));
  return pageLink("a.option", url("export", parameters), start, icon("download"), t(key));
}

function showFailure(error) {
  toast(error.code === "busy" ? explain(error) : `${t("exportFailed")} ${explain(error)}`);
}

/** A browser tells the page nothing of a download, so the server is asked first what the export would hold. */
async function checkAndDownload(run, parameters) {
  const generation = run.selection ? "" : run.firstReply.generation;
  const check = await checkExport({ ...parameters, generation });
  if (!check || hasOtherRows(run, check)) {
    if (await ask(t("changed"), h("p", {}, t("exportChanged")), { refresh: t("refresh") })) search({ force: true });
    return;
  }
  const lacks = [
    check.unreadable && t("lacksOriginals", { n: check.unreadable, total: check.count }),
    check.cutAt && t("cut", { n: check.cutAt }),
  ];
  const paragraphs = lacks.filter(Boolean).map((text) => h("p", {}, text));
  if (paragraphs.length && !(await ask(t("exportIncomplete"), paragraphs, { export: t("exportAnyway") }))) return;
  download({ ...parameters, generation });
}

/** Resolves to null if the index has changed since the search. */
async function checkExport(parameters) {
  const slow = setTimeout(() => toast(t("preparing")), 700);
  try {
    return await call("export", {}, { method: "POST", body: encoded({ ...parameters, check: true }) });
  } catch (error) {
    if (error.code === "out_of_date") return null;
    throw error;
  } finally {
    clearTimeout(slow);
  }
}

/** While an index step runs the generation stands still, so the counts are compared too. */
const hasOtherRows = (run, check) => !run.selection && run.isExact && !check.cutAt && check.count !== run.total;

/** A selection fits in no address, so a form is posted. Its reply goes to a hidden frame, which loads only an error. */
function download(parameters) {
  const fields = [...encoded(parameters)].map(([name, value]) => h("input", { type: "hidden", name, value }));
  const frame = h("iframe", { name: `export${Date.now()}`, hidden: "" });
  document.body.append(frame);
  frame.addEventListener("load", () => {
    if (frame.contentDocument?.URL !== "about:blank") showFailure(errorIn(frame));
  });
  const form = fill($("export"), fields);
  form.target = frame.name;
  form.submit();
}

function errorIn(frame) {
  try {
    return new ApiError(0, JSON.parse(frame.contentDocument.querySelector("pre").textContent));
  } catch {
    return new ApiError(0);
  }
}
