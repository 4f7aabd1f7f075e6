// For k6: each user sends the addresses of the next line of $URLS at once, as soon as it has its last answers.
import { SharedArray } from "k6/data";
import execution from "k6/execution";
import http from "k6/http";
import { Counter, Trend } from "k6/metrics";

const lines = new SharedArray("urls", () => open(__ENV.URLS).trim().split("\n"));
const waits = new Trend("waits");
const searches = new Counter("searches");

export const options = {
  discardResponseBodies: true,
  summaryTrendStats: ["med", "p(95)", "max"],
  systemTags: ["status", "expected_response"],
};

export default function () {
  const replies = http.batch(lines[execution.scenario.iterationInTest % lines.length].split(" "));
  waits.add(Math.max(...replies.map((reply) => reply.timings.duration)));
  searches.add(1);
}

export function handleSummary({ metrics }) {
  const { med: median, "p(95)": p95, max: slowest } = metrics.waits.values;
  const { count, rate } = metrics.searches.values;
  return { stdout: JSON.stringify({ median, p95, slowest, count, rate, errors: metrics.http_req_failed.values.passes }) };
}
