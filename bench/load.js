// For k6: each user sends the next of the addresses in $URLS as soon as it has its last answer.
import { SharedArray } from "k6/data";
import execution from "k6/execution";
import http from "k6/http";

const urls = new SharedArray("urls", () => open(__ENV.URLS).trim().split("\n"));

export const options = {
  discardResponseBodies: true,
  summaryTrendStats: ["med", "p(95)", "max"],
  systemTags: ["status", "expected_response"],
};

export default function () {
  http.get(urls[execution.scenario.iterationInTest % urls.length]);
}

export function handleSummary({ metrics }) {
  const { med: median, "p(95)": p95, max: slowest } = metrics.http_req_duration.values;
  const { count, rate } = metrics.http_reqs.values;
  return { stdout: JSON.stringify({ median, p95, slowest, count, rate, errors: metrics.http_req_failed.values.passes }) };
}
