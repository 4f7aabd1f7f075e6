// The address holds the whole state, under the API's own names where it has them.

import { $, pageLink } from "./dom.js";
import { safeValue, tokens } from "./query.js";

/** The filters that have a menu of values with their counts. */
export const COUNTED = ["siteSearch", "collection", "type", "size", "kind", "color", "hasText", "foundIn"];
export const FILTERS = ["from", "to", "pageURL", ...COUNTED];
const SEARCH = ["q", ...FILTERS, "safeSearch", "mode", "fold", "sort", "ranking", "similar", "example", "match"];
export const VIEWER = ["image", "capture", "tab", "beside"];

const listeners = [];

export const get = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const getAll = (name) => new URLSearchParams(location.search).getAll(name);
export const picked = (names) => Object.fromEntries(names.map((name) => [name, get(name)]));
export const cleared = (names) => Object.fromEntries(names.map((name) => [name, ""]));

export const hasFilters = () => FILTERS.some(get);
export const byPicture = () => Boolean(get("similar") || get("example"));
export const isFolded = () => get("fold") !== "false" && !get("annotate"); // each version needs its own mark
export const safeParameter = () => ({ safeSearch: isSafe() ? "" : "off" });

/** The query's last `safe:` overrides the parameter, as it does on the server. */
export function isSafe() {
  const typed = tokens(get("q")).map(safeValue).findLast(Boolean);
  return (typed ?? get("safeSearch")).toLowerCase() !== "off";
}

/** Returns the API's parameters for the search in the address. Hybrid falls back to text without vectors. */
export function searchParameters() {
  const { q, sort, mode, match, ...others } = picked(SEARCH);
  return {
    ...others,
    q: sort ? `${q} sort:${sort}`.trim() : q,
    mode: mode || "hybrid",
    match: byPicture() ? match || "both" : "",
    fold: String(isFolded()),
  };
}

/** Returns the address with `changes` made. An empty value removes a parameter, and an array repeats it. */
export function address(changes) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) {
    if (!value || Array.isArray(value)) parameters.delete(name);
    if (Array.isArray(value)) for (const one of value) parameters.append(name, one);
    else if (value) parameters.set(name, value);
  }
  const query = parameters.toString().replaceAll("%2C", ",");
  return location.pathname + (query && `?${query}`);
}

/**
 * Changes the address. `entry` is kept with the step in the browser's history.
 * Any change to the search takes along the words in the box, so that the box and the results always agree.
 */
export function go(changes, { replace = false, entry = replace ? history.state : null } = {}) {
  const isSearch = SEARCH.some((name) => name in changes);
  const next = address(isSearch ? { q: $("q").value.trim(), selection: "", ...changes } : changes);
  remember({ scroll: scrollY });
  if (replace || next === address({})) history.replaceState(entry, "", next);
  else history.pushState(entry, "", next);
  notify();
}

export const linkTo = (spec, changes, ...children) => pageLink(spec, address(changes), () => go(changes), children);

/** Keeps the reader's place with this step, for a reload or Back: `scroll` in the page, `place` in the results. */
export function remember(facts) {
  const isNew = Object.entries(facts).some(([name, value]) => history.state?.[name] !== value);
  if (isNew) history.replaceState({ ...history.state, ...facts }, "");
}

/** Returns the changes that end the present search and begin another. */
export function freshSearch(changes = {}) {
  return { ...cleared([...SEARCH, ...VIEWER, "selection"]), fold: get("annotate") && "false", ...changes };
}

export const startOver = (changes) => go(freshSearch(changes));
export const clearFilters = () => go(cleared(FILTERS));

export function setSafe(isOn) {
  const typed = tokens($("q").value);
  const withoutOperator = typed.some(safeValue) && { q: typed.filter((token) => !safeValue(token)).join(" ") };
  go({ safeSearch: isOn ? "" : "off", ...withoutOperator });
}

export const onChange = (listener) => listeners.push(listener);

export function notify() {
  for (const listener of listeners) listener();
}

history.scrollRestoration = "manual"; // the browser would scroll before the results are there
addEventListener("scrollend", () => remember({ scroll: scrollY }));
addEventListener("popstate", notify);
