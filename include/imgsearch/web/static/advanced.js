// The advanced form. It is another way to write the query, so it opens filled with the present one.

import { $, fill, h } from "./dom.js";
import { isOperator, PLACES, tokens } from "./query.js";
import { get, go } from "./state.js";
import { t } from "./words.js";

const TIPS = ["helpOr", "helpPrefix", "helpPhrase", "helpSigns"];
const EITHER = /(?:^|\s)\(([^\s()"]+(?: OR [^\s()"]+)+)\)(?=\s|$)/;
const PLACED = new RegExp(`(?:^|\\s)(${PLACES.join("|")}):(?:\\(([^()]+)\\)|([^\\s()"]+))(?=\\s|$)`);
const PHRASES = /(^|\s)[+-]?(\w+:)?"[^"()]*"/g;

const form = $("advanced").querySelector("form");
const fields = form.elements;
let kept = []; // what the form has no field for: operators, and phrases after the first
let openedWith = ""; // the query as the form first spelled it

export function openAdvanced({ atTips } = {}) {
  const parts = takeApart($("q").value);
  for (const name of ["words", "any", "placed", "all", "phrase", "none"]) fields[name].value = parts[name].join(" ");
  fields.place.value = parts.place ?? fields.place.value;
  fields.siteSearch.value = get("siteSearch");
  fields.from.value = dayOf("from");
  fields.to.value = dayOf("to");
  kept = parts.kept;
  openedWith = writeQuery();
  $("help").open = Boolean(atTips);
  $("advanced").showModal();
  if (atTips) {
    $("help").firstChild.focus();
    $("help").scrollIntoView();
  }
}

/** Sorts a query's tokens into the form's fields. A nested query stays whole, or it would change its meaning. */
function takeApart(query) {
  const parts = { words: [], any: [], placed: [], all: [], phrase: [], none: [], kept: [] };
  const rest = query.replace(EITHER, " ").replace(PLACED, " ");
  if (/[()"]|\bOR\b/.test(rest.replace(PHRASES, " "))) return { ...parts, words: [query] };
  for (const token of tokens(rest)) addToken(parts, token);
  const any = query.match(EITHER)?.[1].split(" OR ") ?? [];
  const [, place, several, one] = query.match(PLACED) ?? [];
  return { ...parts, any, place, placed: [several ?? one] };
}

function addToken(parts, token) {
  const isPhrase = /^\+?"/.test(token);
  if (isOperator(token) || (isPhrase && parts.phrase.length)) parts.kept.push(token);
  else if (isPhrase) parts.phrase.push(token.replace(/^\+|"/g, ""));
  else if (token.startsWith("-")) parts.none.push(token.slice(1));
  else if (token.startsWith("+")) parts.all.push(token.slice(1));
  else parts.words.push(token);
}

function writeQuery() {
  const signed = (sign, words) => words.map((word) => sign + word.replace(/^[+-]/, ""));
  const any = tokens(fields.any.value).filter((word) => word !== "OR");
  const placed = tokens(fields.placed.value);
  const placedWords = placed.length > 1 ? `(${placed.join(" ")})` : placed[0];
  const phrase = fields.phrase.value.replace(/["“”„«»]/g, " ").trim();
  const parts = [
    fields.words.value.trim(),
    any.length > 1 ? `(${any.join(" OR ")})` : signed("+", any),
    placedWords && `${fields.place.value}:${placedWords}`,
    signed("+", tokens(fields.all.value)),
    phrase && `"${phrase}"`,
    signed("-", tokens(fields.none.value)),
    kept,
  ];
  return parts.flat().filter(Boolean).join(" ");
}

/** Returns the first day of `from`, or the last day of `to`, as a date field takes it. */
function dayOf(name) {
  const [, year, month, day] = get(name).match(/^(\d{4})\D?(\d\d)?\D?(\d\d)?/) ?? [];
  if (!year) return "";
  if (name === "from") return `${year}-${month ?? "01"}-${day ?? "01"}`;
  const lastDay = new Date(year, month ?? 12, 0).getDate();
  return `${year}-${month ?? "12"}-${day ?? lastDay}`;
}

/** A date that was not touched keeps its spelling, which may be a year or have a time. */
const stampOf = (name) => (fields[name].value === dayOf(name) ? get(name) : fields[name].value.replaceAll("-", ""));

function submit(event) {
  event.preventDefault();
  const { from, to } = fields;
  if (to.value && from.value > to.value) [from.value, to.value] = [to.value, from.value];
  const q = writeQuery() === openedWith ? $("q").value.trim() : writeQuery();
  const sites = fields.siteSearch.value.match(/[^\s,;]+/g) ?? [];
  $("advanced").close();
  go({ q, siteSearch: sites.join(","), from: stampOf("from"), to: stampOf("to") });
}

const tip = (example, key) => [h("dt", {}, h("code", {}, example)), h("dd", {}, t(key))];
const syntaxTips = TIPS.map((key) => tip(t(`${key}.example`), key));
const placeTips = PLACES.map((place) => tip(`${place}:…`, `place.${place}`));
const placeOptions = PLACES.map((place) => h("option", { value: place }, t(`place.${place}`)));

fill($("help").lastChild, syntaxTips, placeTips);
fill(fields.place, placeOptions);
form.addEventListener("submit", submit);
form.addEventListener("reset", () => {
  kept = [];
});
