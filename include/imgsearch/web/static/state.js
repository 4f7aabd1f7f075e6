// The address holds the whole state, under the API's own names where it has them.

export const FILTERS = ["from", "to", "siteSearch", "collection", "type", "size", "kind", "color", "hasText"];
const SEARCH = ["q", ...FILTERS, "safeSearch", "mode", "fold", "sort", "ranking", "similar", "example", "match"];

const listeners = [];

export const get = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const chosen = (name) => get(name).split(",").map((value) => value.trim()).filter(Boolean);
export const cleared = (names) => Object.fromEntries(names.map((name) => [name, ""]));
export const tokens = (q) => q.replace(/[“”„«»]/g, '"').match(/[+-]?(?:\w+:)?(?:"[^"]*"?|[^\s"]+)/g) ?? [];
export const isFolded = () => get("fold") !== "false" && !get("annotate"); // each version needs its own mark
export const byPicture = () => Boolean(get("similar") || get("example"));

const safeOperator = (token) => token.match(/^[+-]?safe:"?([^"]+)/i)?.[1];

/** The query's last `safe:` overrides the parameter, as it does on the server. */
export const isSafe = () => (tokens(get("q")).map(safeOperator).findLast(Boolean) ?? get("safeSearch")).toLowerCase() !== "off";
export const safeParameter = () => ({ safeSearch: isSafe() ? "" : "off" });

export function setSafe(on) {
  const typed = tokens(get("q"));
  go({ safeSearch: on ? "" : "off", q: typed.some(safeOperator) ? typed.filter((token) => !safeOperator(token)).join(" ") : get("q") });
}

export function address(changes) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) value ? parameters.set(name, value) : parameters.delete(name);
  const query = parameters.toString().replaceAll("%2C", ",");
  return location.pathname + (query && `?${query}`);
}

/** `entry` is kept with the step in the browser's history. */
export function go(changes, { replace = false, entry = replace ? history.state : null } = {}) {
  remember({ scroll: scrollY });
  const same = address(changes) === address({});
  history[replace || same ? "replaceState" : "pushState"](entry, "", address(changes));
  notify();
}

/** Keeps the reader's place with this step, for a reload or Back: `scroll` in the page, `place` in the results. */
export function remember(facts) {
  if (Object.entries(facts).some(([name, value]) => history.state?.[name] !== value)) history.replaceState({ ...history.state, ...facts }, "");
}

export const startOver = (changes = {}) => go({ ...cleared([...SEARCH, "image", "tab", "beside"]), fold: get("annotate") && "false", ...changes });

/** The API's parameters for the search in the address. Hybrid falls back to text where there are no vectors. */
export function searchParameters() {
  const given = Object.fromEntries(SEARCH.map((name) => [name, get(name)]));
  const q = [given.q, given.sort && `sort:${given.sort}`].filter(Boolean).join(" ");
  return { ...given, q, sort: "", mode: given.mode || "hybrid", match: byPicture() ? given.match || "both" : "", fold: String(isFolded()) };
}

export const onChange = (listener) => listeners.push(listener);
export const notify = () => listeners.forEach((listener) => listener());

history.scrollRestoration = "manual"; // the browser would scroll before the results are there
addEventListener("scrollend", () => remember({ scroll: scrollY }));
addEventListener("popstate", notify);
