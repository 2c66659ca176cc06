// The service draws every page. This brings one up to date in place, and shows messages over it.

import { send } from "./requests.js";

export const $ = (selector, root = document) => root.querySelector(selector);
export const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
export const revision = () => Number($("header").dataset.revision);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const target = event.target.closest?.(selector);
    if (target) listener(target, event);
  });
}

let loading = new AbortController();
let lastOptions = {};

// A later call overtakes an earlier one, which then throws an AbortError.
export async function show(url, options = {}) {
  loading.abort();
  loading = new AbortController();
  const response = await send(url, { ...options, signal: loading.signal });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const isSamePage = $("main", fresh).dataset.page === $("main").dataset.page;
  const focused = document.activeElement;
  for (const old of $$(isSamePage ? "[data-live]" : "header, main")) {
    old.replaceWith(fresh.getElementById(old.id));
  }
  if (!focused.isConnected) {
    (document.getElementById(focused.id) ?? $("main")).focus({ preventScroll: true });
  }
  document.title = fresh.title;
  history.replaceState(null, "", url);
  lastOptions = options;
  $("#stale").hidden = true;
  document.dispatchEvent(new Event("shown"));
}

// If this page's person is gone, it shows the first of `others` that exists, or else everybody.
export async function refresh(...others) {
  const pages = others.map((name) => `/person?${new URLSearchParams({ name })}`);
  for (const url of [location.href, ...pages, "/"]) {
    try {
      return await show(url, url === location.href ? lastOptions : {});
    } catch (problem) {
      if (problem.kind !== "not_found") throw problem;
    }
  }
}

let fading;

export function tell(text, { isFailure = false, canUndo = false, lasts = isFailure } = {}) {
  const close = element("button", { className: "quiet", ariaLabel: "Close" }, "✕");
  const undo = element("button", { className: "link" }, "Undo");
  close.onclick = hush;
  undo.dataset.action = "undo";
  const parts = [element("span", {}, text), ...(canUndo ? [undo] : []), close];
  hush();
  $("#toast").append(element("div", { className: isFailure ? "failure" : "" }, ...parts));
  if (!lasts) fading = setTimeout(hush, 6000);
}

export function hush() {
  clearTimeout(fading);
  $("#toast").replaceChildren();
}

export function complain(problem) {
  if (problem.name !== "AbortError") tell(problem.message, { isFailure: true });
}
