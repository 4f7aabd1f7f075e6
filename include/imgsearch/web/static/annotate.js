// Annotation mode: relevance marks for each query's results. They are kept in this browser and nowhere else.

import { thumbnail } from "./api.js";
import { $, fill, h, hasModifier, icon, isTyping, redraw, toast } from "./dom.js";
import { closeMenu, option, refreshMenu, toggleMenu } from "./menu.js";
import { byPicture, get, go, startOver } from "./state.js";
import { read, tidy, writeQrels, writeTopics } from "./trec.js";
import { number, t } from "./words.js";

const STORAGE_KEY = "imgsearch.judgements";
const GRADES = [0, 1, 2];

let saved = load();

const table = (entries = {}) => Object.assign(Object.create(null), entries); // a topic's id may be any word
const query = () => tidy(get("q"));
const isJudging = () => Boolean(get("annotate") && query() && !byPicture());
const idOf = (text, topics = saved.topics) => Object.keys(topics).find((id) => topics[id] === text);
const grades = () => (Object.hasOwn(saved.marks, idOf(query())) ? saved.marks[idOf(query())] : {});

export const toggleAnnotation = () => go(get("annotate") ? { annotate: "", fold: "" } : { annotate: "on", fold: "false" });

function load() {
  try {
    return JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? { topics: {}, marks: {} };
  } catch {
    return { topics: {}, marks: {} };
  }
}

function copy() {
  const { topics, marks } = structuredClone(saved);
  return { topics: table(topics), marks: table(marks) };
}

/** `edit` works on a copy, so one that throws changes nothing. */
function change(edit) {
  const draft = copy();
  edit(draft);
  saved = draft;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(saved));
  } catch {
    toast(t("notSaved"));
  }
  drawAnnotation();
}

/** Made from the query, so that the files of several people can be joined. */
function newId(text, topics) {
  let id = [...text].reduce((hash, letter) => (hash * 257 + letter.codePointAt(0)) % 999_999_937, 7);
  while (id in topics) id += 1;
  return String(id);
}

function mark(digest, grade) {
  change(({ topics, marks }) => {
    const id = idOf(query(), topics) ?? newId(query(), topics);
    topics[id] = query();
    marks[id] = { ...marks[id], [digest]: grade };
    if (grade == null) delete marks[id][digest];
  });
}

export function gradeButtons(digest) {
  const button = (grade) => {
    const onclick = () => mark(digest, grades()[digest] === grade ? null : grade);
    const label = t(`grade${grade}`);
    const pressed = isJudging() && grades()[digest] === grade;
    return h("button", { "data-grade": grade, "aria-pressed": pressed, "aria-label": label, title: `${label} (${grade})`, onclick }, t(`short${grade}`));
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
  const picker = h("input", { type: "file", multiple: "", hidden: "", "aria-label": t("import"), onchange: ({ target }) => importFiles([...target.files]) });
  const topics = t("topics", { n: Object.keys(saved.topics).length });
  redraw(
    $("annotation"),
    h("strong", {}, t("annotate")),
    h("p", {}, isJudging() ? [t("judged", { n: Object.keys(given).length, query: query() }), h("span.keys", {}, ` · ${t("annotateHelp")}`)] : t("annotateFirst")),
    h("button.quiet", { "data-key": "topics", "aria-haspopup": "true", onclick: (event) => toggleMenu(event.currentTarget, topics, topicRows) }, topics, icon("down")),
    h("button.quiet", { onclick: () => download("qrels.txt", writeQrels(saved)) }, t("exportQrels")),
    h("button.quiet", { onclick: () => download("topics.txt", writeTopics(saved)) }, t("exportTopics")),
    h("button.quiet", { onclick: () => picker.click() }, t("import")),
    picker,
    h("button.quiet", { onclick: toggleAnnotation }, t("done")),
  );
}

function topicRows() {
  const row = ([id, text]) => {
    const open = () => {
      closeMenu();
      startOver({ q: text, mode: get("mode"), ranking: get("ranking") });
    };
    const n = Object.keys(saved.marks[id] ?? {}).length;
    const remove = () => {
      if (n && !confirm(t("removeMarks", { n, query: text }))) return;
      change(({ topics, marks }) => delete topics[id] && delete marks[id]);
      refreshMenu();
    };
    const label = t("removeTopic", { query: text });
    return h(
      "div.topic",
      {},
      option(id, text, text === query(), open, { after: h("span.tally", {}, number(n)) }),
      h("button.round", { "aria-label": label, title: label, onclick: remove }, icon("close")),
    );
  };
  const rows = Object.entries(saved.topics).map(row);
  return h("div.rows", {}, rows.length ? rows : h("p.muted", {}, t("annotateFirst")));
}

function download(name, text) {
  h("a", { href: URL.createObjectURL(new Blob([text], { type: "text/plain" })), download: name }).click();
}

/** Adds what files hold, and returns the marks that differ from earlier ones. Those are replaced only if `theirsWin`. */
function join({ topics, marks }, newTopics, newMarks, theirsWin) {
  const earlier = { ...topics };
  for (const [id, text] of newTopics) {
    if (id in topics && topics[id] !== text) throw new Error(t("topicTaken", { id, query: topics[id] }));
    const old = idOf(text, earlier);
    if (old && !newTopics.some(([other]) => other === old)) {
      marks[id] = { ...marks[id], ...marks[old] }; // the file's id wins, since its qrels use it
      delete topics[old];
      delete marks[old];
    }
    topics[id] = text;
  }
  const conflicts = [];
  for (const [id, digest, theirs] of newMarks) {
    const mine = (marks[id] ??= {})[digest] ?? theirs;
    if (mine !== theirs) conflicts.push({ topic: topics[id] ?? id, digest, mine, theirs });
    marks[id][digest] = theirsWin ? theirs : mine;
  }
  return conflicts;
}

/** Resolves to "mine", "theirs", or nothing if the dialog is closed. */
function askWhose(conflicts) {
  const dialog = $("conflicts");
  const row = ({ topic, digest, mine, theirs }) =>
    h("li", {}, h("img", { loading: "lazy", src: thumbnail(digest), alt: digest.slice(0, 12) }), h("strong", {}, topic), t("conflict", { mine: t(`grade${mine}`), theirs: t(`grade${theirs}`) }));
  fill($("conflicts-title"), t("conflicts", { n: conflicts.length }));
  fill(dialog.querySelector("ul"), conflicts.map(row));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

async function importFiles(files) {
  try {
    const contents = await Promise.all(files.map(read));
    const [topics, marks] = ["topics", "marks"].map((kind) => contents.flatMap((content) => content[kind]));
    const conflicts = join(copy(), topics, marks, false);
    const whose = conflicts.length ? await askWhose(conflicts) : "mine";
    if (!whose) throw new Error(t("notImported"));
    change((draft) => join(draft, topics, marks, whose === "theirs"));
    toast(t("imported", { topics: topics.length, marks: marks.length }));
  } catch (error) {
    toast(error.message);
    drawAnnotation();
  }
}

let pointer = null; // where the mouse is, until the keyboard takes over

/** Outlines and returns the tile that a key would mark: the one under the mouse, or the focused one if it is in sight. */
function choose() {
  const [pointed, focused] = [pointer && document.elementFromPoint(...pointer), document.activeElement].map((each) => each?.closest("#grid:not(.stale) .tile"));
  const box = focused?.getBoundingClientRect();
  const tile = isJudging() && (pointed ?? (box?.top < innerHeight && box.bottom > $("top").getBoundingClientRect().bottom && focused));
  for (const each of [$("grid").querySelector(".chosen"), tile]) each?.classList?.toggle("chosen", each === tile);
  return tile;
}

for (const type of ["pointermove", "pointerup", "wheel", "focusin", "submit", "pointerleave"]) {
  document.documentElement.addEventListener(type, (event) => {
    pointer = "clientX" in event && type !== "pointerleave" ? [event.clientX, event.clientY] : null;
    choose();
  });
}
for (const type of ["scroll", "resize", "results"]) addEventListener(type, choose);

addEventListener("keydown", (event) => {
  if (!isJudging() || !/^[012]$/.test(event.key) || isTyping(event) || hasModifier(event)) return;
  const tile = choose();
  const digest = get("image") || tile?.dataset?.digest;
  if (!digest) return;
  mark(digest, Number(event.key));
  if (get("image")) dispatchEvent(new Event("graded"));
  else if (!pointer) tile.nextElementSibling?.querySelector("a").focus();
});
addEventListener("storage", () => {
  saved = load();
  drawAnnotation();
});
