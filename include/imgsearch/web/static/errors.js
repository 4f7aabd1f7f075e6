// The server's errors in the page's language, by their codes.

import { language, t, texts } from "./words.js";

// For these the server's English sentence names the value or the limit, so an English page shows that.
const DETAILED = ["bad_parameter", "bad_date", "query_too_long", "bad_upload", "too_many_images"];

export function explain(error) {
  if (language === "en" && error.message && DETAILED.includes(error.code)) return error.message;
  if (`error.${error.code}` in texts) return t(`error.${error.code}`);
  return t(error.code ? "error.internal" : "tryLater");
}

/** Tells whether the request was at fault, so that sending it again will not help. */
export const isRefusal = (error) => error.status >= 400 && error.status < 500 && error.code !== "busy";
