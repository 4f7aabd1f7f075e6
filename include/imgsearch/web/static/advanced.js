// The advanced form. It is another way to write the query, so it opens filled with the present one.

import { $, fill, h } from "./dom.js";
import { get, go, tokens } from "./state.js";
import { t } from "./words.js";

const PLACES = ["alt", "title", "caption", "url", "page", "text", "credit"];
const HELP = { helpOr: "(tram OR eléctrico) lisboa", helpPrefix: "gorba*", helpPhrase: '"torre de belém"', helpSigns: "+porto -vinho" };
const EITHER = /(?:^|\s)\(([^\s()"]+(?: OR [^\s()"]+)+)\)(?=\s|$)/;
const PLACED = new RegExp(`(?:^|\\s)(${PLACES.join("|")}):(?:\\(([^()]+)\\)|([^\\s()"]+))(?=\\s|$)`);

const form = $("advanced").querySelector("form");
const fields = form.elements;
let kept = []; // what the form has no field for: operators, and phrases after the first
let opened = ""; // the query as the form first spelled it

const signed = (sign, text) => tokens(text).map((word) => sign + word.replace(/^[+-]/, ""));

function day(stamp, end) {
  const [, year, month = end ? "12" : "01", given] = stamp.replace(/\D/g, "").match(/^(\d{4})(\d\d)?(\d\d)?/) ?? [];
  return year ? `${year}-${month}-${given ?? (end ? new Date(year, month, 0).getDate() : "01")}` : "";
}

/** A date that was not touched keeps its spelling, which may be a year or have a time. */
const stampOf = (name) => (fields[name].value === day(get(name), name === "to") ? get(name) : fields[name].value.replaceAll("-", ""));

function written() {
  const phrase = fields.phrase.value.replace(/["“”„«»]/g, " ").trim();
  const [any, placed] = [tokens(fields.any.value).filter((word) => word !== "OR"), tokens(fields.placed.value)];
  const exact = [any.length > 1 ? `(${any.join(" OR ")})` : signed("+", any.join())[0], placed.length && `${fields.place.value}:${placed.length > 1 ? `(${placed.join(" ")})` : placed[0]}`];
  const parts = [fields.words.value.trim(), ...exact, ...signed("+", fields.all.value), phrase && `"${phrase}"`, ...signed("-", fields.none.value), ...kept];
  return parts.filter(Boolean).join(" ");
}

export function openAdvanced({ help } = {}) {
  const parts = { words: [], any: [], placed: [], all: [], phrase: [], none: [] };
  const q = $("q").value;
  const isNested = /[()"]|\bOR\b/.test(q.replace(EITHER, " ").replace(PLACED, " ").replace(/(^|\s)[+-]?(\w+:)?"[^"()]*"/g, " "));
  const take = (text, pattern, use) => text.replace(pattern, (...found) => (use(found), " "));
  kept = [];
  if (isNested) parts.words.push(q); // taking it apart would change what it means
  let rest = isNested ? "" : take(q, EITHER, ([, words]) => (parts.any = words.split(" OR ")));
  rest = take(rest, PLACED, ([, place, several, one]) => ([fields.place.value, parts.placed] = [place, [several ?? one]]));
  for (const token of tokens(rest)) {
    if (/^[+-]?(site|type|size|collection|safe|sort):./i.test(token)) kept.push(token);
    else if (token.startsWith("-")) parts.none.push(token.slice(1));
    else if (!/^\+?"/.test(token)) parts[token.startsWith("+") ? "all" : "words"].push(token.replace(/^\+/, ""));
    else if (parts.phrase.length) kept.push(token);
    else parts.phrase.push(token.replace(/^\+|"/g, ""));
  }
  for (const [name, words] of Object.entries(parts)) fields[name].value = words.join(" ");
  fields.siteSearch.value = get("siteSearch");
  fields.from.value = day(get("from"), false);
  fields.to.value = day(get("to"), true);
  opened = written();
  $("help").open = Boolean(help);
  $("advanced").showModal();
  if (!help) return;
  $("help").firstChild.focus();
  $("help").scrollIntoView();
}

fill(fields.place, PLACES.map((place) => h("option", { value: place }, t(`place.${place}`))));
const examples = [...Object.entries(HELP), ...PLACES.map((place) => [`place.${place}`, `${place}:…`])];
fill($("help").lastChild, examples.map(([key, example]) => [h("dt", {}, h("code", {}, example)), h("dd", {}, t(key))]));

form.addEventListener("reset", () => (kept = []));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (fields.to.value && fields.from.value > fields.to.value) [fields.from.value, fields.to.value] = [fields.to.value, fields.from.value];
  const siteSearch = fields.siteSearch.value.split(/[\s,;]+/).filter(Boolean).join(",");
  $("advanced").close();
  go({ q: written() === opened ? $("q").value.trim() : written(), siteSearch, from: stampOf("from"), to: stampOf("to") });
});
