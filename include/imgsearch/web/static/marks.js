// Marks the query's words in an image's texts, whatever their case, accents and endings.

import { h } from "./dom.js";
import { soughtWords } from "./query.js";

const UNSPACED = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}]`;
const SPACED_WORD = String.raw`(?:(?!${UNSPACED})[\p{L}\p{N}\p{M}])+`;
const SHORTEST_STEM = 4;
const LONGEST_ENDING = 3;

const folded = (word) => word.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const isUnspaced = (word) => new RegExp(UNSPACED, "u").test(word);

/** The server stems in the archive's languages. The page can only see that two words differ in a short ending. */
function isFormOf(word, sought) {
  if (sought.endsWith("*")) return word.startsWith(sought.slice(0, -1));
  if (word === sought || word === `${sought}s` || sought === `${word}s`) return true;
  const stem = Math.max(SHORTEST_STEM, word.length - LONGEST_ENDING, sought.length - LONGEST_ENDING + 1);
  return !/\d/.test(sought) && word.length >= stem && word.slice(0, stem) === sought.slice(0, stem);
}

/** Returns a function from a text to its nodes. It never marks a word that the server says the image lacks. */
export function marker(query, missingWords = []) {
  const missing = missingWords.flatMap(soughtWords).map(folded);
  const present = soughtWords(query).filter((word) => !missing.includes(folded(word)));
  const telling = present.filter((word) => word.length > 2 || /\d/.test(word) || isUnspaced(word));
  const words = telling.length ? telling : present;
  const literals = words.filter(isUnspaced).map((word) => word.replace("*", ""));
  const splitter = new RegExp(`(${[...literals, SPACED_WORD].join("|")})`, "u");
  const isSought = (piece) => piece && words.some((word) => isFormOf(folded(piece), folded(word)));
  return (text) => text.split(splitter).map((piece) => (isSought(piece) ? h("mark", {}, piece) : piece));
}
