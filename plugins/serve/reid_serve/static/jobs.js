// Watch the service: show long work's progress, and say when this page is out of date.

import { $, complain, element, refresh, revision, tell } from "./page.js";
import { get, post } from "./requests.js";

const TITLES = { add: "Adding", link: "Linking", refit: "Refitting" };
const isOver = ({ state }) => state === "done" || state === "failed";
// A tab tells how its own jobs ended, whichever page it has gone to since.
const key = ({ id }) => `job-${id}`;
let timer;

export async function start(kind, body = {}) {
  const job = await post(kind, body, { Prefer: "respond-async" });
  sessionStorage.setItem(key(job), "started");
  await watch();
}

export async function watch() {
  let running = [];
  try {
    const status = await get("status");
    running = status.jobs.filter((job) => !isOver(job));
    const ended = status.jobs.filter((job) => isOver(job) && sessionStorage.getItem(key(job)));
    for (const job of ended) sessionStorage.removeItem(key(job));
    $("#jobs").replaceChildren(...running.filter(({ state }) => state === "running").map(bar));
    $("#offline").hidden = true;
    if (ended.length) await refresh().catch(complain);
    for (const job of ended) tell(job.message, { isFailure: job.state === "failed" });
    if (!document.body.matches(".busy")) $("#stale").hidden = status.revision <= revision();
  } catch (problem) {
    Object.assign($("#offline"), { hidden: false, textContent: problem.message });
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(watch, running.length ? 400 : 3000);
}

function bar({ kind, step, done, total }) {
  const text = [TITLES[kind], step.toLowerCase()].filter(Boolean).join(": ");
  const progress = element("progress", { ariaLabel: text, ...(total && { max: total, value: done }) });
  const percent = total ? `${Math.floor((100 * done) / total)}%` : "";
  return element("p", {}, element("span", {}, text), progress, percent);
}

document.addEventListener("visibilitychange", () => document.hidden || watch());
