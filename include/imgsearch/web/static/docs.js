// The OpenAPI description as a page where each route can be tried.

import { call, url } from "./api.js";
import { $, fill, h } from "./dom.js";

const MOST_SHOWN = 100_000;

const prose = (text = "") => text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

function field({ name, description, required, schema }) {
  const input = schema.enum
    ? h("select", { name }, ["", ...schema.enum].map((value) => h("option", {}, value)))
    : h("input", { name, required: required && "", placeholder: schema.default?.toString() });
  return h("label", {}, h("code", {}, name), input, h("span.muted", {}, description));
}

async function send(form, method, path, output) {
  const { body, digest, ...given } = Object.fromEntries(new FormData(form));
  const address = url(path.slice(1).replace("{digest}", encodeURIComponent(digest)), given);
  const response = await fetch(address, { method, body }).catch(() => null);
  const type = response?.headers.get("content-type") ?? "";
  let shown = "The server did not answer.";
  if (type.startsWith("image/")) shown = h("img", { src: address, alt: "The reply" });
  else if (type === "application/json") shown = JSON.stringify(await response.json(), null, 2);
  else if (response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader(); // an export may have no end in sight
    shown = (await reader.read()).value?.slice(0, MOST_SHOWN);
    reader.cancel();
  }
  fill(output, h("p", {}, `${response?.status ?? ""} `, h("a", { href: address }, address)), h("pre", {}, shown));
}

function route(path, method, { description, parameters = [], requestBody }) {
  const output = h("output");
  const onsubmit = (event) => {
    event.preventDefault();
    send(event.target, method, path, output);
  };
  const [first, ...rest] = description.split("\n\n");
  const file = requestBody && h("label", {}, h("code", {}, "body"), h("input", { name: "body", type: "file", required: "" }));
  return h(
    "details",
    {},
    h("summary", {}, h("code", {}, `${method} ${path}`), h("span.muted", {}, prose(first))),
    rest.map((paragraph) => h("p", {}, prose(paragraph))),
    h("form", { onsubmit }, file, parameters.map(field), h("button.primary", {}, "Send")),
    output,
  );
}

const { info, paths } = await call("openapi.json");
const routes = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => route(path, method.toUpperCase(), operation)),
);
fill($("routes"), h("p", {}, prose(info.description)), routes);
