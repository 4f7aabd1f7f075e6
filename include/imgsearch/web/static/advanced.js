// The advanced form. It is another way to write the query, so it opens filled with the present one.

import { $ } from "./dom.js";
import { get, go, tokens } from "./state.js";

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
  const parts = [fields.words.value.trim(), ...signed("+", fields.all.value), phrase && `"${phrase}"`, ...signed("-", fields.none.value), ...kept];
  return parts.filter(Boolean).join(" ");
}

export function openAdvanced() {
  const parts = { words: [], all: [], phrase: [], none: [] };
  kept = [];
  for (const token of tokens($("q").value)) {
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
  $("advanced").showModal();
}

form.addEventListener("reset", () => (kept = []));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (fields.to.value && fields.from.value > fields.to.value) [fields.from.value, fields.to.value] = [fields.to.value, fields.from.value];
  const siteSearch = fields.siteSearch.value.split(/[\s,;]+/).filter(Boolean).join(",");
  $("advanced").close();
  go({ q: written() === opened ? $("q").value.trim() : written(), siteSearch, from: stampOf("from"), to: stampOf("to") });
});
