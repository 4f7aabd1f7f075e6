// The address holds the whole state, under the API's own names where it has them.

export const FILTERS = ["from", "to", "siteSearch", "collection", "type", "size", "kind", "color"];
const SEARCH = ["q", ...FILTERS, "safeSearch", "mode", "fold", "sort", "ranking", "similar", "example"];

const listeners = [];

export const get = (name) => new URLSearchParams(location.search).get(name) ?? "";
export const chosen = (name) => get(name).split(",").map((value) => value.trim()).filter(Boolean);
export const cleared = (names) => Object.fromEntries(names.map((name) => [name, ""]));
export const isSafe = () => get("safeSearch").toLowerCase() !== "off";
export const isFolded = () => get("fold") !== "false";
export const byPicture = () => Boolean(get("similar") || get("example"));

export function address(changes) {
  const parameters = new URLSearchParams(location.search);
  for (const [name, value] of Object.entries(changes)) value ? parameters.set(name, value) : parameters.delete(name);
  const query = parameters.toString().replaceAll("%2C", ",");
  return location.pathname + (query && `?${query}`);
}

/** `entry` is kept with the step in the browser's history. */
export function go(changes, { replace = false, entry = replace ? history.state : null } = {}) {
  const same = address(changes) === address({});
  history[replace || same ? "replaceState" : "pushState"](entry, "", address(changes));
  notify();
}

export const startOver = (changes = {}) => go({ ...cleared([...SEARCH, "image", "tab"]), ...changes });

/** The API's parameters for the search in the address. Hybrid falls back to text where there are no vectors. */
export function searchParameters() {
  const given = Object.fromEntries(SEARCH.map((name) => [name, get(name)]));
  const q = [given.q, given.sort && `sort:${given.sort}`].filter(Boolean).join(" ");
  return { ...given, q, sort: "", mode: given.mode || "hybrid", fold: String(isFolded()) };
}

export const onChange = (listener) => listeners.push(listener);
export const notify = () => listeners.forEach((listener) => listener());

addEventListener("popstate", notify);
