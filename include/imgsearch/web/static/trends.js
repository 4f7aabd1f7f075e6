// Up to four queries side by side, as shares of each year's images. The address has each query as `trend`.

import { call, url } from "./api.js";
import { $, fill, h } from "./dom.js";
import { explain } from "./errors.js";
import { icon } from "./icons.js";
import { cleared, get, getAll, go, linkTo, safeParameter, searchParameters } from "./state.js";
import { number, percent, t } from "./words.js";

const MOST_QUERIES = 4;
const WIDTH = 640;
const HEIGHT = 200;
const MARGIN = 26;
const NO_PICTURE = cleared(["similar", "example", "match"]);

const dialog = $("trends");
const form = dialog.querySelector("form");
const inputs = Array.from({ length: MOST_QUERIES }, (_, series) => {
  const placeholder = t(series ? "compareWith" : "words");
  return h("input", { "data-series": series, placeholder, "aria-label": t("trendQuery", { n: series + 1 }) });
});
let drawnAddress = null;

export const openTrends = () => go({ trend: [get("q")] });

export function drawTrends() {
  if (!getAll("trend").length) {
    drawnAddress = null;
    dialog.close();
    return;
  }
  const queries = distinct(getAll("trend")).slice(0, MOST_QUERIES);
  const address = url("trends", { ...searchParameters(), ...NO_PICTURE, ...safeParameter(), fold: "", q: queries });
  if (address === drawnAddress) return;
  drawnAddress = address;
  for (const [series, input] of inputs.entries()) input.value = queries[series] ?? "";
  if (!dialog.open) dialog.showModal();
  fill($("trend"));
  if (queries.length) load(address);
}

const distinct = (queries) => [...new Set(queries.map((query) => query.trim()).filter(Boolean))];

async function load(address) {
  const content = await call(address).then(
    (reply) => comparison(reply, address),
    (error) => h("p.muted", {}, explain(error)),
  );
  if (address === drawnAddress) fill($("trend"), content);
}

function comparison(reply, address) {
  if (!reply.years.length) return h("p.muted", {}, t("nothing"));
  const help = h("p.muted", {}, t("trendsHelp"), reply.totalIsEstimate && ` ${t("trendsEstimated")}`);
  const csv = h("a.quiet", { href: `${address}&format=csv`, download: "" }, icon("download"), t("csv"));
  return [help, chart(reply), table(reply), h("footer", {}, csv)];
}

function chart({ queries, years }) {
  const first = Number(years[0].year);
  const span = years.at(-1).year - first;
  const largest = Math.max(...years.flatMap((row) => row.shares)) || 1;
  const x = (year) => MARGIN + (WIDTH - 2 * MARGIN) * (span ? (year - first) / span : 0.5);
  const y = (share) => HEIGHT - MARGIN - ((HEIGHT - 2 * MARGIN) * share) / largest;
  const curve = (series) => {
    const points = years.map((row) => [x(row.year), y(row.shares[series])]);
    const dots = points.map(([cx, cy]) => h("svg:circle", { cx, cy, r: 3 }));
    return h("svg:g", { "data-series": series }, h("svg:polyline", { points: points.join(" ") }), dots);
  };
  const labelledYears = new Set(Array.from({ length: 7 }, (_, step) => first + Math.round((span * step) / 6)));
  const label = (year) => h("svg:text", { x: x(year), y: HEIGHT - 6, "text-anchor": "middle" }, String(year));
  return h(
    "svg:svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": true },
    [0, largest].map((share) => h("svg:line", { x1: 0, x2: WIDTH, y1: y(share), y2: y(share) })),
    h("svg:text", { x: 0, y: y(largest) - 8 }, percent(largest)),
    [...labelledYears].map(label),
    queries.map((_, series) => curve(series)),
  );
}

/** Trends count every version, so the search that a cell leads to does not group them. */
function cell(q, year, count, ...content) {
  const search = {
    ...NO_PICTURE,
    ...safeParameter(),
    q,
    from: year,
    to: year,
    fold: "false",
    trend: "",
    selection: "",
  };
  return h("td", {}, count ? linkTo("a", search, content) : content);
}

function table({ queries, years, totalIsEstimate }) {
  const written = (count) => `${totalIsEstimate && count ? "≈" : ""}${number(count)}`;
  const rowOf = ({ year, images, counts, shares }) => {
    const cells = queries.map((q, series) => {
      const tally = h("span.tally", {}, ` (${written(counts[series])})`);
      return cell(q, year, counts[series], percent(shares[series]), tally);
    });
    return h("tr", {}, h("th", {}, year), cell("", year, images, number(images)), cells);
  };
  const names = queries.map((q, series) => h("th", { "data-series": series }, q));
  const head = h("thead", {}, h("tr", {}, h("th", {}, t("year")), h("th", {}, t("allImages")), names));
  return h("div.table", { tabindex: 0 }, h("table", {}, head, h("tbody", {}, years.map(rowOf))));
}

fill(form, inputs, h("button.primary", {}, t("compare")));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const queries = distinct(inputs.map((input) => input.value));
  drawnAddress = null;
  go({ trend: queries.length ? queries : [""] }, { replace: true });
});
dialog.addEventListener("close", () => {
  if (!dialog.open && getAll("trend").length) go({ trend: "" });
});
