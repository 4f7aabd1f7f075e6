// Calls to the server. Paths are relative, so the page also works under a proxy's prefix.

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0 when the server did not answer
  }
}

export function url(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== "")).toString();
  return path + (query && `?${query}`);
}

async function fetched(address, options, read) {
  let response, reply;
  try {
    response = await fetch(address, options);
    reply = await (response.ok ? read(response) : response.json());
  } catch (error) {
    throw error.name === "AbortError" ? error : new ApiError(response?.status ?? 0, "");
  }
  if (!response.ok) throw new ApiError(response.status, reply.error);
  return reply;
}

export const call = (path, parameters, options) => fetched(url(path, parameters), options, (response) => response.json());

/** A browser tells the page nothing of a download that fails, so the start of it is tried first. */
export async function download(href) {
  await fetched(href, {}, (response) => response.body.cancel());
  Object.assign(document.createElement("a"), { href, download: "" }).click();
}

export const thumbnail = (digest) => `images/${encodeURIComponent(digest)}/thumbnail`;
export const original = (digest) => `images/${encodeURIComponent(digest)}/original`;

/** What the server can do. Until it has answered, nothing optional is offered. */
export const about = {};
