// Judgements as TREC files. They are {topics: {id: query}, marks: {id: {digest: grade}}}.

import { t } from "./words.js";

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const escaped = (text) => text.replace(/[&<>]/g, (sign) => ENTITIES[sign]);
const unescaped = (text) => text.replace(/&\w+;/g, (name) => Object.keys(ENTITIES).find((sign) => ENTITIES[sign] === name) ?? name);

export const tidy = (query) => query.normalize("NFC").replace(/\s+/g, " ").trim();

export const writeQrels = ({ marks }) =>
  Object.entries(marks).flatMap(([id, grades]) => Object.entries(grades).map(([digest, grade]) => `${id} 0 ${digest} ${grade}\n`)).join("");

export const writeTopics = ({ topics }) =>
  Object.entries(topics).map(([id, query]) => `<top>\n<num> Number: ${id}\n<title> ${escaped(query)}\n</top>\n`).join("\n");

/** Reads qrels, TREC topics, or topics as lines of an id, a tab and a query. Throws an Error meant for a person. */
export async function read(file) {
  const text = (await decode(file)).replace(/\r\n?/g, "\n");
  const found = { topics: [], marks: [] };
  const bad = (line) => new Error(t("badLine", { file: file.name, line: String(line) }));
  if (/<top>/i.test(text)) {
    for (const { 0: top, index } of text.matchAll(/<top>.*?(?=<top>|$)/gis)) {
      const id = top.match(/<num>\s*(?:number:)?\s*([^\s<]+)/i)?.[1];
      const query = tidy(unescaped(top.match(/<title>\s*(?:topic:)?([^<]*)/i)?.[1] ?? ""));
      if (!id || !query) throw bad(text.slice(0, index).split("\n").length);
      found.topics.push([id, query]);
    }
    return found;
  }
  text.split("\n").forEach((line, at) => {
    if (/^[\s,;]*(#|$)/.test(line)) return;
    const mark = line.trim().match(/^([^\s,;]+)[\s,;]+Q?\d+[\s,;]+([0-9a-f]{64})[\s,;]+([012])(?:\.0+)?[\s,;]*$/i);
    const topic = !/[0-9a-f]{32}/i.test(line) && line.trim().match(/^(\S+) *\t\s*([^\t]+)/);
    if (mark) found.marks.push([mark[1], mark[2].toLowerCase(), Number(mark[3])]);
    else if (!topic) throw bad(at + 1);
    else if (!/^(id|qid|num|topic)$/i.test(topic[1])) found.topics.push([topic[1], tidy(topic[2])]);
  });
  return found;
}

async function decode(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder({ 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(t("badEncoding", { file: file.name }));
  }
}
