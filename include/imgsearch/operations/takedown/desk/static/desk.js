// Shows the view that the address names, in the theme that the user chose in Airflow.

import { handled, tell } from "./common.js";
import { showRequest, showRequests } from "./requests.js";
import { showReview } from "./review.js";
import "./takedown.js";

const VIEWS = { takedown: () => {}, requests: () => showRequests(), request: showRequest, review: showReview };

async function route() {
  const [asked, detail] = location.hash.slice(1).split("/");
  const view = Object.hasOwn(VIEWS, asked) ? asked : "takedown";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== view;
  for (const link of document.querySelectorAll("header a"))
    link.ariaCurrent = link.hash.startsWith(`#${view}`) ? "page" : null;
  tell();
  await VIEWS[view](detail);
}

function followTheme() {
  const theme = localStorage.getItem("theme");
  document.documentElement.style.colorScheme = ["dark", "light"].includes(theme) ? theme : "";
}

addEventListener("hashchange", handled(route));
addEventListener("DOMContentLoaded", handled(route));
addEventListener("storage", followTheme);
followTheme();
