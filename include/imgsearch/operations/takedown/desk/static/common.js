// What the desk's views share. Archived text only ever becomes a text node, never markup.

export const $ = (id) => document.getElementById(id);

/** Makes an element with these properties. Children that are false or missing are left out. */
export function element(tag, properties = {}, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

export function table(headings, rows, className = "stacked") {
  const head = element("tr", {}, ...headings.map((heading) => element("th", {}, heading)));
  const body = rows.map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  return element("table", { className }, element("thead", {}, head), element("tbody", {}, body));
}

export const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

export const when = (seconds) => `${new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ")} UTC`;

export const thumbnailOf = (digest) => `images/${digest}/thumbnail`;

export async function call(method, path, body) {
  const headers = { "Content-Type": "application/json", "X-Curators-Desk": "1" };
  const reply = await fetch(path, { method, headers, body: body && JSON.stringify(body) });
  if (reply.status === 401) throw new Error("Your login has ended. Log in to Airflow again.");
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(answer.detail ?? `The server answered ${reply.status}. Airflow's log says why.`);
  return answer;
}

export function tell(...sentences) {
  fill($("notice"), ...sentences.filter(Boolean).map((sentence) => element("p", {}, sentence)));
  $("problem").textContent = "";
}

export function complain(error) {
  tell();
  $("problem").textContent = error.message;
  $("problem").scrollIntoView({ block: "nearest" });
}

/** Returns a listener that does `action`, shows its error, and keeps a form from being sent twice meanwhile. */
export function handled(action) {
  return async (event) => {
    if (event.type === "submit") event.preventDefault();
    const button = event.submitter ?? {};
    button.disabled = true;
    try {
      await action(event);
    } catch (error) {
      complain(error);
    } finally {
      button.disabled = false;
    }
  };
}

export const NOT_CATCHING_UP =
  "The DAG imgsearch-daily is paused or missing, so the index is not catching up. Tell the administrator.";
