// Review: one image at a time, blurred until asked for. A key gives a verdict and moves on.

import { $, call, complain, counted, element, fill, table, tell, thumbnailOf } from "./common.js";

const QUEUES = {
  flagged: ["Flagged", "The models call these unsafe, so safe search hides them."],
  overruled: ["Overruled", "One model calls these unsafe and the other set that aside, so safe search shows them."],
  borderline: ["Borderline", "These score over half of the threshold. Safe search shows them."],
  passed: ["Others"],
};

let queue = "flagged";
let waiting = [];
let lengths = {};
let agreement = {};
// The moves that Undo takes back, each an image with its verdict, or with none if it was passed over.
let moves = [];
let isBusy = false;

export async function showReview(name) {
  queue = QUEUES[name]?.[1] ? name : "flagged";
  waiting = [];
  moves = [];
  fill($("judged-image"));
  [agreement] = await Promise.all([call("GET", "agreement"), refill()]);
  render();
}

async function refill() {
  if (waiting.length) return;
  const passedOver = moves.filter((move) => !move.verdict).length;
  const asked = queue;
  const answer = await call("GET", `review?queue=${asked}&offset=${passedOver}`);
  if (asked !== queue) return;
  waiting = answer.images;
  lengths = answer.lengths;
}

function count(verdict, step) {
  lengths[queue] -= step;
  agreement[queue].judged += step;
  if ((queue === "flagged") !== (verdict === "unsafe")) agreement[queue].disagreed += step;
}

async function move(verdict) {
  const [image] = waiting;
  if (verdict) {
    await call("PUT", `verdicts/${image.imgDigest}`, { verdict });
    count(verdict, 1);
  }
  moves.push({ image: waiting.shift(), verdict });
  await refill().finally(render);
}

async function undo() {
  const { image, verdict } = moves.at(-1);
  if (verdict) {
    await call("PUT", `verdicts/${image.imgDigest}`, { verdict: null });
    count(verdict, -1);
  }
  moves.pop();
  waiting.unshift(image);
  render();
}

function render() {
  const links = Object.keys(lengths).map((name) =>
    element(
      "a",
      { href: `#review/${name}`, ariaCurrent: name === queue ? "page" : null },
      `${QUEUES[name][0]} (${lengths[name].toLocaleString("en")})`,
    ),
  );
  fill($("queues"), links);
  $("queue-meaning").textContent = `${QUEUES[queue][1]} The most shown come first.`;
  fill($("judged-image"), waiting.length ? card(waiting[0]) : element("p", {}, "Nothing more is waiting here."));
  for (const id of ["safe", "unsafe", "reveal", "skip"]) $(id).disabled = !waiting.length;
  $("undo").disabled = !moves.length;
  renderAgreement();
}

function card(image) {
  const picture = element("img", {
    className: "blurred",
    src: thumbnailOf(image.imgDigest),
    alt: "The image to judge",
  });
  const setAside = image.overruled ? `, and ${image.overruled.toFixed(2)} set aside` : "";
  const facts = [
    element("b", {}, image.imgAlt?.[0] || image.pageTitle || "No words"),
    `Score ${image.unsafe.toFixed(2)}${setAside} · on ${counted(image.matchingPages, "page")} · ${image.imgWidth} × ${image.imgHeight}`,
    image.imgSrc,
    image.pageURL,
  ];
  return [
    element("div", { className: "frame" }, picture),
    element("div", { className: "facts" }, ...facts.map((fact) => element("div", {}, fact))),
  ];
}

function renderAgreement() {
  const share = ({ judged, disagreed }) => (judged ? `${disagreed} (${Math.round((100 * disagreed) / judged)}%)` : "–");
  const all = { judged: 0, disagreed: 0 };
  const rows = [];
  for (const [name, counts] of Object.entries(agreement)) {
    all.judged += counts.judged;
    all.disagreed += counts.disagreed;
    rows.push([QUEUES[name][0], String(counts.judged), share(counts)]);
  }
  const meaning =
    "Among flagged images a disagreement is a false alarm, and among the rest a miss. The queues are not a random sample of the archive.";
  fill(
    $("agreement"),
    element("h2", {}, "Verdicts and the models"),
    table(["Images", "Judged", "Disagreed"], [...rows, ["All", String(all.judged), share(all)]], ""),
    element("p", { className: "quiet" }, meaning),
  );
}

const reveal = () => $("judged-image").querySelector("img").classList.toggle("blurred");
const ACTIONS = { safe: () => move("safe"), unsafe: () => move("unsafe"), skip: () => move(null), undo, reveal };
const KEYS = { s: "safe", u: "unsafe", n: "skip", z: "undo", r: "reveal" };

// A key that comes before the next image is on the screen was not meant for that image, and is dropped.
for (const [id, action] of Object.entries(ACTIONS)) {
  $(id).addEventListener("click", async () => {
    if (isBusy || !$("judged-image").hasChildNodes()) return;
    isBusy = true;
    try {
      await action();
      tell();
    } catch (error) {
      complain(error);
    } finally {
      isBusy = false;
    }
  });
}

addEventListener("keydown", (event) => {
  const id = KEYS[event.key.toLowerCase()];
  if (id && !$("review").hidden && !(event.repeat || event.ctrlKey || event.metaKey || event.altKey)) $(id).click();
});
