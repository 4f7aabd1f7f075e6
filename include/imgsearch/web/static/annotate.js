// Annotation mode: relevance marks for each query's results. They are kept in this browser and nowhere else.

import { thumbnail } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { $, h, hasModifier, isTyping, redraw } from "./dom.js";
import { icon, iconButton } from "./icons.js";
import { gradesOf, topicId, withImported, withMark, withoutTopic } from "./judgements.js";
import { closingMenu, option, refreshMenu, toggleMenu } from "./menu.js";
import { byPicture, get, go, startOver } from "./state.js";
import { Stored } from "./storage.js";
import { read, tidy, writeQrels, writeTopics } from "./trec.js";
import { number, t } from "./words.js";

const GRADES = [0, 1, 2];

const stored = new Stored("judgements", { topics: {}, marks: {} }, drawAnnotation);
const picker = h("input", { type: "file", multiple: "", hidden: "", "aria-label": t("import") });
let pointer = null; // where the mouse is, until the keyboard takes over

const query = () => tidy(get("q"));
const isJudging = () => Boolean(get("annotate") && query() && !byPicture());
const grades = () => gradesOf(stored.value, topicId(stored.value, query()));
const mark = (digest, grade) => save(withMark(stored.value, query(), digest, grade));

function save(judgements) {
  if (!stored.save(judgements)) toast(t("notSaved"));
}

export function toggleAnnotation() {
  go(get("annotate") ? { annotate: "", fold: "" } : { annotate: "on", fold: "false" });
}

export function gradeButtons(digest) {
  const given = isJudging() ? grades()[digest] : null;
  const button = (grade) => {
    const attributes = {
      "data-grade": grade,
      "aria-pressed": given === grade,
      "aria-label": t(`grade${grade}`),
      title: `${t(`grade${grade}`)} (${grade})`,
      onclick: () => mark(digest, grades()[digest] === grade ? null : grade),
    };
    return h("button", attributes, t(`short${grade}`));
  };
  return h("div.grades", { role: "group", "aria-label": t("relevance"), "data-for": digest }, GRADES.map(button));
}

export function drawAnnotation() {
  document.body.classList.toggle("judging", isJudging());
  $("annotation").hidden = !get("annotate");
  if (!get("annotate")) return;
  const given = grades();
  for (const button of document.querySelectorAll(".grades button")) {
    button.ariaPressed = given[button.parentElement.dataset.for] === Number(button.dataset.grade);
  }
  const judged = t("judged", { n: Object.keys(given).length, query: query() });
  const topics = t("topics", { n: Object.keys(stored.value.topics).length });
  const openTopics = (event) => toggleMenu(event.currentTarget, topics, topicRows);
  const action = (key, onclick) => h("button.quiet", { "data-key": key, onclick }, t(key));
  redraw(
    $("annotation"),
    h("strong", {}, t("annotate")),
    h("p", {}, isJudging() ? [judged, h("span.keys", {}, ` · ${t("annotateHelp")}`)] : t("annotateFirst")),
    h(
      "div.files",
      {},
      h("button.quiet", { "data-key": "topics", "aria-haspopup": "true", onclick: openTopics }, topics, icon("down")),
      action("exportQrels", () => download("qrels.txt", writeQrels(stored.value))),
      action("exportTopics", () => download("topics.txt", writeTopics(stored.value))),
      action("import", () => picker.click()),
      picker,
    ),
    action("done", () => {
      toggleAnnotation();
      $("open-menu").focus();
    }),
  );
}

function topicRows() {
  const rows = Object.entries(stored.value.topics).map(([id, words]) => topicRow(id, words));
  return h("div.rows", {}, rows.length ? rows : h("p.muted", {}, t("annotateFirst")));
}

function topicRow(id, words) {
  const markCount = Object.keys(gradesOf(stored.value, id)).length;
  const isCurrent = id === topicId(stored.value, query());
  const open = closingMenu(() => startOver({ q: words, mode: get("mode"), ranking: get("ranking") }));
  const remove = () => {
    if (markCount && !confirm(t("removeMarks", { n: markCount, query: words }))) return;
    save(withoutTopic(stored.value, id));
    refreshMenu();
  };
  return h(
    "div.topic",
    {},
    option(id, words, isCurrent, open, { after: h("span.tally", {}, number(markCount)) }),
    iconButton("close", t("removeTopic", { query: words }), remove),
  );
}

function download(name, text) {
  h("a", { href: URL.createObjectURL(new Blob([text], { type: "text/plain" })), download: name }).click();
}

async function importFiles(files) {
  const contents = await Promise.all(files.map(read));
  const topics = contents.flatMap((content) => content.topics);
  const marks = contents.flatMap((content) => content.marks);
  const { conflicts } = withImported(stored.value, { topics, marks }, false);
  const winner = conflicts.length ? await askWhoWins(conflicts) : "mine";
  if (!winner) return toast(t("notImported"));
  toast(t("imported", { topics: topics.length, marks: marks.length }));
  save(withImported(stored.value, { topics, marks }, winner === "theirs").joined);
}

function askWhoWins(conflicts) {
  const row = ({ topic, digest, mine, theirs }) => {
    const picture = h("img", { loading: "lazy", src: thumbnail(digest), alt: digest.slice(0, 12) });
    const difference = t("conflict", { mine: t(`grade${mine}`), theirs: t(`grade${theirs}`) });
    return h("li", {}, picture, h("strong", {}, topic), difference);
  };
  const list = h("ul.conflicts", { tabindex: 0 }, conflicts.map(row));
  return ask(t("conflicts", { n: conflicts.length }), list, { theirs: t("takeTheirs"), mine: t("keepMine") });
}

/** Returns the tile that a key would mark: the one under the mouse, or the focused one if it is in sight. */
function chosenTile() {
  if (!isJudging()) return null;
  const tileAround = (element) => element?.closest("#grid:not(.stale) .tile");
  const pointed = pointer && tileAround(document.elementFromPoint(pointer.x, pointer.y));
  const focused = tileAround(document.activeElement);
  if (pointed || !focused) return pointed;
  const box = focused.getBoundingClientRect();
  return box.top < innerHeight && box.bottom > $("top").getBoundingClientRect().bottom ? focused : null;
}

function outlineChosenTile() {
  $("grid").querySelector(".chosen")?.classList.remove("chosen");
  chosenTile()?.classList.add("chosen");
}

for (const type of ["pointermove", "pointerup", "wheel", "focusin", "submit", "pointerleave"]) {
  document.documentElement.addEventListener(type, (event) => {
    pointer = "clientX" in event && type !== "pointerleave" ? { x: event.clientX, y: event.clientY } : null;
    outlineChosenTile();
  });
}
for (const type of ["scroll", "resize", "results"]) addEventListener(type, outlineChosenTile);

addEventListener("keydown", (event) => {
  if (!isJudging() || !/^[012]$/.test(event.key) || isTyping(event) || hasModifier(event)) return;
  const tile = chosenTile();
  if (get("image")) {
    mark(get("image"), Number(event.key));
    dispatchEvent(new Event("graded"));
  } else if (tile) {
    mark(tile.dataset.digest, Number(event.key));
    if (!pointer) tile.nextElementSibling?.querySelector("a")?.focus();
  }
});
picker.addEventListener("change", async () => {
  await importFiles([...picker.files]).catch((error) => toast(error.message));
  picker.value = "";
});
