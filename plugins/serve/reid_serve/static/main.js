// Connect buttons, keys, the filter and the pager.

import { actions } from "./actions.js";
import { watch } from "./jobs.js";
import { $, $$, complain, hush, on, show } from "./page.js";
import "./search.js";

// One action at a time, so that a double click cannot answer a question that nobody saw.
on("click", "[data-action]", async ({ dataset }, event) => {
  if (document.body.matches(".busy") || event.detail > 1) return;
  document.body.classList.add("busy");
  try {
    await actions[dataset.action]();
  } catch (problem) {
    complain(problem);
  } finally {
    document.body.classList.remove("busy");
  }
});

function filter(form, event) {
  event.preventDefault();
  show(`/?${new URLSearchParams(new FormData(form))}`).catch(complain);
}
on("input", "#filter", filter);
on("submit", "#filter", filter);

// In place, which keeps the selection.
on("click", ".pages a", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  show(link.href).then(() => scrollTo(0, 0), complain);
});

function step(key) {
  const items = $$("[data-item]");
  const from = items.indexOf(document.activeElement.closest("[data-item]"));
  const across = items.filter((item) => item.offsetTop === items[0].offsetTop).length;
  const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[key];
  const next = from < 0 ? key === "ArrowRight" && items[0] : items[from + by];
  if (next) $("input, a", next).focus();
  return Boolean(next);
}

function press(key) {
  if (key === "Enter" && document.activeElement.matches(".tile input")) {
    $("a", document.activeElement.closest(".tile")).click();
    return true;
  }
  if (key === "Escape") hush();
  const target = $$("[aria-keyshortcuts]").find(
    (each) => each.ariaKeyShortcuts.toLowerCase() === key.toLowerCase() && !each.closest("[hidden]"),
  );
  target?.[target.matches("input") ? "select" : "click"]();
  if (target?.matches("input")) target.focus();
  return Boolean(target);
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("select, input:not([type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  const isArrow = event.key.startsWith("Arrow");
  if (isArrow ? step(event.key) : !event.repeat && press(event.key)) event.preventDefault();
});

// The cookie has taken over from the link's token.
const address = new URL(location);
address.searchParams.delete("token");
history.replaceState(null, "", address);

watch();
