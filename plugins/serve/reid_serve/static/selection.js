// The people or tracks that are ticked. They stay ticked through filters and pages.

import { $, $$, on, revision } from "./page.js";

const ticked = new Set();
let firstSeen;
let lastBox;
let owner = $("#content").dataset.person; // Whose tracks they are, if they are tracks.

export const selected = () => [...ticked].map((value) => JSON.parse(value));

// The revision of the oldest page that the user is acting on.
export const seen = () => (ticked.size ? firstSeen : revision());

export function deselect() {
  ticked.clear();
  draw();
}

function draw() {
  if (owner !== $("#content").dataset.person) ticked.clear();
  owner = $("#content").dataset.person;
  const bar = $("#selection");
  if (!bar) return;
  for (const box of $$(".pick input")) box.checked = ticked.has(box.value);
  if (!ticked.size && bar.contains(document.activeElement)) $("main").focus({ preventScroll: true });
  bar.hidden = !ticked.size;
  $("output", bar).value = `${ticked.size} selected`;
  for (const button of $$(".for-one", bar)) button.hidden = ticked.size > 1;
  for (const button of $$(".for-several", bar)) button.hidden = ticked.size < 2;
}

on("click", ".pick input", (box, event) => {
  const boxes = $$(".pick input");
  const from = event.shiftKey && lastBox?.isConnected ? lastBox : box;
  const ends = [boxes.indexOf(from), boxes.indexOf(box)];
  firstSeen = seen();
  for (const { value } of boxes.slice(Math.min(...ends), Math.max(...ends) + 1)) {
    ticked[box.checked ? "add" : "delete"](value);
  }
  lastBox = box;
  draw();
});

document.addEventListener("shown", draw);
addEventListener("pageshow", draw); // Going back restores ticks that this knows nothing of.
