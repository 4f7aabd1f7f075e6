// Relevance judgements, as {topics: {id: query}, marks: {id: {digest: grade}}}. A change returns a new object.

import { t } from "./words.js";

/** A search ignores case but for OR, so "Festival" and "festival" are one topic. */
const folded = (query) => query.replace(/\S+/g, (word) => (word === "OR" ? word : word.toLowerCase()));

function copyOf(judgements) {
  const { topics, marks } = structuredClone(judgements);
  const table = (entries) => Object.assign(Object.create(null), entries); // a topic's id may be any word
  return { topics: table(topics), marks: table(marks) };
}

const idsOf = (topics, query) => Object.keys(topics).filter((id) => folded(topics[id]) === folded(query));

/** A file may hold one query under several ids. The one with the same spelling is then preferred. */
export function topicId({ topics }, query) {
  const ids = idsOf(topics, query);
  return ids.find((id) => topics[id] === query) ?? ids[0];
}

/** The id is made from the query, so that the files of several people can be joined. */
function newId({ topics }, query) {
  let id = 7;
  for (const letter of folded(query)) id = (id * 257 + letter.codePointAt(0)) % 999_999_937;
  while (id in topics) id += 1;
  return String(id);
}

export const gradesOf = ({ marks }, id) => (Object.hasOwn(marks, id) ? marks[id] : {});

/** A grade of null takes the mark away. */
export function withMark(judgements, query, digest, grade) {
  const changed = copyOf(judgements);
  const id = topicId(changed, query) ?? newId(changed, query);
  changed.topics[id] ??= query;
  changed.marks[id] ??= {};
  if (grade == null) delete changed.marks[id][digest];
  else changed.marks[id][digest] = grade;
  return changed;
}

export function withoutTopic(judgements, id) {
  const changed = copyOf(judgements);
  delete changed.topics[id];
  delete changed.marks[id];
  return changed;
}

/** Adds what files hold. Returns the result, and the marks that differ, where theirs win only if `takeTheirs`. */
export function withImported(judgements, imported, takeTheirs) {
  const joined = copyOf(judgements);
  const displaced = imported.topics.flatMap(([id, query]) => addTopic(joined, id, query, imported.topics));
  const conflicts = [];
  for (const [id, digest, theirs] of [...displaced, ...imported.marks]) {
    joined.marks[id] ??= {};
    const mine = joined.marks[id][digest] ?? theirs;
    if (mine !== theirs) conflicts.push({ topic: joined.topics[id] ?? id, digest, mine, theirs });
    joined.marks[id][digest] = takeTheirs ? theirs : mine;
  }
  return { joined, conflicts };
}

/**
 * Adds an imported topic. If its query has another id here, those marks move to the file's id, which its qrels use.
 * Returns the marks that stood under that id, such as qrels that came before their topics. They may differ from these.
 */
function addTopic({ topics, marks }, id, query, importedTopics) {
  if (id in topics && folded(topics[id]) !== folded(query)) throw new Error(t("topicTaken", { id, query: topics[id] }));
  const ownId = idsOf(topics, query).find((own) => !importedTopics.some(([imported]) => imported === own));
  topics[id] ??= query;
  if (!ownId) return [];
  const displaced = Object.entries(marks[id] ?? {}).map(([digest, grade]) => [id, digest, grade]);
  marks[id] = marks[ownId] ?? {};
  delete topics[ownId];
  delete marks[ownId];
  return displaced;
}
