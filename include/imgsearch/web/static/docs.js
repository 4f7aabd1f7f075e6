// The OpenAPI description as a page where each route can be tried.

import { call, url } from "./api.js";
import { $, fill, h } from "./dom.js";

const MOST_SHOWN = 100_000; // characters

/** Shows what stands between backticks as code. */
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

function inputsFor({ name, required, schema }) {
  if (schema.enum) {
    const options = ["", ...schema.enum].map((value) => h("option", {}, value));
    return h("select", { name, "aria-label": name }, options);
  }
  const attributes = { name, "aria-label": name, required: required && "", placeholder: schema.default?.toString() };
  return Array.from({ length: schema.maxItems ?? 1 }, () => h("input", attributes));
}

function field(name, inputs, description) {
  return h("div.field", {}, h("code", {}, name), h("div", {}, inputs), h("span.muted", {}, description));
}

/** A reply that is neither a picture nor text is not read, since it may be a long download. */
async function replyOf(response, address) {
  const type = response.headers.get("content-type") ?? "";
  if (type === "application/json") return JSON.stringify(await response.json(), null, 2);
  if (/^text\/|json|xml$/.test(type) && !type.startsWith("image/")) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    const { value } = await reader.read();
    reader.cancel();
    return value?.slice(0, MOST_SHOWN);
  }
  response.body.cancel();
  if (type.startsWith("image/")) return h("img", { src: address, alt: "The reply" });
  return h("a", { href: address, download: "" }, `Download the file (${type})`);
}

async function send(form, method, path, output) {
  const given = new FormData(form);
  const names = [...new Set(given.keys())].filter((name) => name !== "body" && !path.includes(`{${name}}`));
  const parameters = Object.fromEntries(names.map((name) => [name, given.getAll(name)]));
  const filledPath = path.slice(1).replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(given.get(name)));
  const address = url(filledPath, parameters);
  const response = await fetch(address, { method, body: given.get("body") }).catch(() => null);
  const reply = response ? await replyOf(response, address) : "The server did not answer.";
  fill(output, h("p", {}, `${response?.status ?? ""} `, h("a", { href: address }, address)), h("pre", {}, reply));
}

function route(path, method, { description = "", parameters = [], requestBody }) {
  const output = h("output");
  const onsubmit = (event) => {
    event.preventDefault();
    send(event.target, method, path, output);
  };
  const [summary, ...paragraphs] = description.split("\n\n");
  const takesFile = requestBody?.content["application/octet-stream"];
  const file =
    takesFile && field("body", h("input", { name: "body", "aria-label": "body", type: "file", required: "" }));
  const fields = parameters.map((parameter) => field(parameter.name, inputsFor(parameter), parameter.description));
  return h(
    "details",
    {},
    h("summary", {}, h("code", {}, `${method} ${path}`), h("span.muted", {}, prose(summary))),
    paragraphs.map((paragraph) => h("p", {}, prose(paragraph))),
    h("form", { onsubmit }, file, fields, h("button.primary", {}, "Send")),
    output,
  );
}

const { info, paths } = await call("openapi.json");
const routes = Object.entries(paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => route(path, method.toUpperCase(), operation)),
);
fill($("routes"), h("p", {}, prose(info.description)), routes);
