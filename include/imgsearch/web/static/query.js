// What the page needs to know of the query's syntax. The server has the real parser.

export const PLACES = ["alt", "title", "caption", "url", "page", "text", "credit"];

/** Splits a query into words and phrases, each with its sign and its `name:`. */
export const tokens = (query) => query.replace(/[“”„«»]/g, '"').match(/[+-]?(?:\w+:)?(?:"[^"]*"?|[^\s"]+)/g) ?? [];

/** Tells whether a token is a filter or an order, such as site:a.pt, and so holds no words to search for. */
export const isOperator = (token) => /^[+(-]*(site|type|size|collection|safe|sort):./i.test(token);

/** Returns "on" or "off" for a `safe:` token, and nothing for any other. */
export const safeValue = (token) => token.match(/^[+-]?safe:"?([^"]+)/i)?.[1];

/** Returns the words that the query asks for. A prefix keeps its star. */
export function soughtWords(query) {
  const withoutGroups = query.replace(/(^|[\s(])(-(\w+:)?|(site|type|size|collection):)\([^)]*\)?/gi, " ");
  return tokens(withoutGroups)
    .filter((token) => token !== "OR" && !/^\(*-/.test(token) && !isOperator(token))
    .map((token) => token.replace(new RegExp(`^[+(]*(${PLACES.join("|")}):`, "i"), ""))
    .flatMap((token) => token.match(/[\p{L}\p{N}\p{M}]+\*?/gu) ?? []);
}
