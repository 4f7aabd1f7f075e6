// Judgements as TREC files. They are {topics: {id: query}, marks: {id: {digest: grade}}}.

import { t } from "./words.js";

const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };
const SIGNS = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };
const EMPTY_LINE = /^[\s,;]*(#|$)/;
const MARK_LINE = /^([^\s,;]+)[\s,;]+Q?\d+[\s,;]+([0-9a-f]{64})[\s,;]+([012])(?:\.0+)?[\s,;]*$/i;
const TOPIC_LINE = /^(?!.*[0-9a-f]{32})(\S+) *\t\s*([^\t]+)/i;
const HEADING = /^(id|qid|num|topic)$/i;

const escaped = (text) => text.replace(/[&<>]/g, (sign) => ENTITIES[sign]);
const unescaped = (text) => text.replace(/&\w+;/g, (entity) => SIGNS[entity] ?? entity);
const badLine = (file, line) => new Error(t("badLine", { file: file.name, line: String(line) }));

export const tidy = (query) => query.normalize("NFC").replace(/\s+/g, " ").trim();

export function writeQrels({ marks }) {
  const linesOf = ([id, grades]) => Object.entries(grades).map(([digest, grade]) => `${id} 0 ${digest} ${grade}\n`);
  return Object.entries(marks).flatMap(linesOf).join("");
}

export function writeTopics({ topics }) {
  const element = ([id, query]) => `<top>\n<num> Number: ${id}\n<title> ${escaped(query)}\n</top>\n`;
  return Object.entries(topics).map(element).join("\n");
}

/**
 * Reads qrels, TREC topics, or topics as lines of an id, a tab and a query.
 * Returns `topics` as [id, query] and `marks` as [id, digest, grade]. Throws an Error that is meant for a person.
 */
export async function read(file) {
  const text = (await decode(file)).replace(/\r\n?/g, "\n");
  return /<top>/i.test(text) ? readTagged(file, text) : readLines(file, text);
}

function readTagged(file, text) {
  const topics = [];
  for (const { 0: element, index } of text.matchAll(/<top>.*?(?=<top>|$)/gis)) {
    const id = element.match(/<num>\s*(?:number:)?\s*([^\s<]+)/i)?.[1];
    const query = tidy(unescaped(element.match(/<title>\s*(?:topic:)?([^<]*)/i)?.[1] ?? ""));
    if (!id || !query) throw badLine(file, text.slice(0, index).split("\n").length);
    topics.push([id, query]);
  }
  return { topics, marks: [] };
}

function readLines(file, text) {
  const topics = [];
  const marks = [];
  for (const [index, line] of text.split("\n").entries()) {
    if (EMPTY_LINE.test(line)) continue;
    const mark = line.trim().match(MARK_LINE);
    const topic = line.trim().match(TOPIC_LINE);
    if (mark) marks.push([mark[1], mark[2].toLowerCase(), Number(mark[3])]);
    else if (!topic) throw badLine(file, index + 1);
    else if (!HEADING.test(topic[1])) topics.push([topic[1], tidy(topic[2])]);
  }
  return { topics, marks };
}

async function decode(file) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(t("badEncoding", { file: file.name }));
  }
}
