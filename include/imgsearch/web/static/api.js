// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

/** What the server can do. Until it has answered, nothing optional is offered. */
export const about = {};

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. `reply` is empty unless it came from the API itself. */
  constructor(status, reply = {}) {
    super(reply.error);
    this.status = status;
    this.code = reply.code ?? { 413: "upload_too_large", 429: "busy" }[status]; // a proxy's refusal has no code
  }
}

/** Leaves out empty values, and repeats a parameter whose value is an array. */
export function encoded(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return new URLSearchParams(pairs.filter(([, value]) => value !== "" && value != null));
}

export function url(path, parameters = {}) {
  const query = encoded(parameters).toString();
  return query ? `${path}?${query}` : path;
}

export async function call(path, parameters, options) {
  const response = await fetch(url(path, parameters), options).catch(() => null);
  const reply = await response?.json().catch(() => undefined);
  if (!response?.ok || !reply) throw new ApiError(response?.status ?? 0, reply);
  return reply;
}

export const imagePath = (digest) => `images/${encodeURIComponent(digest)}`;
export const thumbnail = (digest) => `${imagePath(digest)}/thumbnail`;
export const original = (digest) => `${imagePath(digest)}/original`;
