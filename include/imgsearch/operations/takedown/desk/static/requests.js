// Requests: the list, and one request with its pictures, its audit and the way to end it.

import { $, call, element, fill, handled, NOT_CATCHING_UP, table, tell, when } from "./common.js";
import { inWords, listing } from "./listing.js";

const ACTIONS = { block: "blocked", allow: "left out", take: "took with the picture", unblock: "ended" };

export async function showRequests(earlier = []) {
  const query = new URLSearchParams({ q: $("search").value, ended: $("ended").checked, offset: earlier.length });
  const { total, requests } = await call("GET", `requests?${query}`);
  const shown = [...earlier, ...requests];
  const rows = shown.map((request) => [
    element("a", { href: `#request/${request.id}` }, `Request\u00a0${request.id}`),
    request.target,
    request.reason,
    `${request.user}, ${when(request.time)}`,
    request.ended ? `Ended ${when(request.ended)}` : "In force",
  ]);
  const more = element(
    "button",
    { type: "button", className: "plain", onclick: handled(() => showRequests(shown)) },
    "Show more",
  );
  const list = rows.length
    ? table(["Number", "Target", "Reason", "Made by", "State"], rows)
    : element("p", {}, "No request fits.");
  fill($("request-list"), list, shown.length < total && more);
}

export async function showRequest(number) {
  fill($("request"));
  const request = await call("GET", `requests/${Number(number)}`);
  const audit = request.audit.map((entry) => [
    when(entry.time),
    entry.user,
    ACTIONS[entry.action],
    entry.target,
    entry.reason,
  ]);
  fill(
    $("request"),
    element("h2", {}, `Request ${request.id}: ${request.reason}`),
    element("p", {}, request.target),
    element("p", {}, `${request.ended ? "It has ended. It covered" : "It hides"} ${inWords(request)}`),
    listing(request),
    element("h2", {}, "Audit"),
    table(["When", "Who", "Did", "What", "Why"], audit),
    !request.ended && endingForm(request.id),
  );
}

function endingForm(number) {
  const reason = element("input", { type: "text", id: "ending-reason", required: true });
  async function end() {
    const { stillHiding, catchingUp } = await call("POST", `requests/${number}/end`, { reason: reason.value });
    await showRequest(number);
    const returning = catchingUp
      ? "Its images return when the index has caught up, usually in some minutes."
      : NOT_CATCHING_UP;
    if (stillHiding.length) tell(`Request ${number} has ended.`, ...stillHiding, !catchingUp && NOT_CATCHING_UP);
    else tell(`Request ${number} has ended. Nothing else hides its target.`, returning);
    scrollTo(0, 0);
  }
  const label = element("label", { htmlFor: reason.id }, "Why it ends");
  return element(
    "form",
    { className: "row bar", onsubmit: handled(end) },
    label,
    reason,
    element("button", {}, "End the request"),
  );
}

const search = handled(() => showRequests());
$("search-form").addEventListener("submit", search);
$("ended").addEventListener("change", search);
