// Up to four queries side by side, as shares of each year's images.

import { call, url } from "./api.js";
import { $, fill, h, icon } from "./dom.js";
import { FILTERS, get, safeParameter } from "./state.js";
import { number, percent, t } from "./words.js";

const [MOST, WIDTH, HEIGHT, MARGIN] = [4, 640, 200, 26];
const form = $("trends").querySelector("form");
const inputs = Array.from({ length: MOST }, (_, at) => h("input", { "data-series": at, placeholder: t(at ? "compareWith" : "words"), "aria-label": t("trendQuery", { n: at + 1 }) }));
let asked;

export function openTrends() {
  if (inputs[0].value !== get("q")) inputs.forEach((input, at) => (input.value = at ? "" : get("q")));
  $("trends").showModal();
  load();
}

async function load() {
  const series = inputs.filter((input, at) => input.value.trim() && inputs.findIndex((other) => other.value.trim() === input.value.trim()) === at);
  const queries = new URLSearchParams(series.map((input) => ["q", input.value]));
  const filters = url("", { ...Object.fromEntries(FILTERS.map((name) => [name, get(name)])), ...safeParameter() }).replace("?", "&");
  const address = (asked = `trends?${queries}${filters}`);
  if (!series.length) return fill($("trend"));
  const told = await call(address).catch((error) => error);
  if (address !== asked) return;
  if (!told.years?.length) return fill($("trend"), h("p.muted", {}, told.years ? t("nothing") : told.message || t("tryLater")));
  const colours = series.map((input) => ({ "data-series": input.dataset.series }));
  const csv = h("a.quiet", { href: `${address}&format=csv`, download: "" }, icon("download"), t("csv"));
  fill($("trend"), h("p.muted", {}, t("trendsHelp")), chart(told, colours), table(told, colours), h("footer", {}, csv));
}

function chart({ queries, years }, colours) {
  const [first, last, most] = [Number(years[0].year), Number(years.at(-1).year), Math.max(...years.flatMap((row) => row.shares)) || 1];
  const x = (year) => MARGIN + (WIDTH - 2 * MARGIN) * (last > first ? (year - first) / (last - first) : 0.5);
  const y = (share) => HEIGHT - MARGIN - ((HEIGHT - 2 * MARGIN) * share) / most;
  const line = (at) => h("svg:polyline", { points: years.map((row) => `${x(row.year)},${y(row.shares[at])}`).join(" ") });
  const dots = (at) => years.map((row) => h("svg:circle", { cx: x(row.year), cy: y(row.shares[at]), r: 3 }));
  const labelled = Array.from({ length: 7 }, (_, at) => first + Math.round(((last - first) * at) / 6));
  return h(
    "svg:svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": true },
    [0, most].map((share) => h("svg:line", { x1: 0, x2: WIDTH, y1: y(share), y2: y(share) })),
    h("svg:text", { x: 0, y: y(most) - 8 }, percent(most)),
    [...new Set(labelled)].map((year) => h("svg:text", { x: x(year), y: HEIGHT - 6, "text-anchor": "middle" }, String(year))),
    queries.map((_, at) => h("svg:g", colours[at], line(at), dots(at))),
  );
}

function table({ queries, years }, colours) {
  const cells = (row) => row.shares.map((share, at) => h("td", {}, percent(share), h("span.tally", {}, ` (${number(row.counts[at])})`)));
  const head = h("tr", {}, h("th", {}, t("year")), h("th", {}, t("allImages")), queries.map((q, at) => h("th", colours[at], q)));
  const rows = years.map((row) => h("tr", {}, h("th", {}, row.year), h("td", {}, number(row.images)), cells(row)));
  return h("div.table", { tabindex: 0 }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

fill(form, inputs, h("button.primary", {}, t("compare"))).addEventListener("submit", (event) => {
  event.preventDefault();
  load();
});
