// The Search page: take a picture in any way, and search again whenever a filter changes.

import { $, complain, hush, on, show } from "./page.js";

async function search() {
  const form = $("#search");
  const [file] = form.elements.file.files;
  URL.revokeObjectURL($("#query").src);
  $("#query").hidden = true;
  if (!file) return show("/search").catch(complain);
  document.body.classList.add("busy");
  try {
    await show("/search", { method: "POST", body: new FormData(form) });
    Object.assign($("#query"), { src: URL.createObjectURL(file), hidden: false });
    hush();
    $(".answer").scrollIntoView({ block: "nearest" });
  } catch (problem) {
    complain(problem);
    // The last picture's matches must not pass for this one's.
    if (problem.name !== "AbortError") await show("/search").catch(complain);
  } finally {
    document.body.classList.remove("busy");
  }
}

function take(event, [file]) {
  if (!file || !$("#search")) return;
  event.preventDefault();
  const one = new DataTransfer();
  one.items.add(file);
  $("#search").elements.file.files = one.files;
  search();
}

on("change", "#search", search);
on("submit", "#search", (_, event) => {
  event.preventDefault();
  search();
});
addEventListener("paste", (event) => take(event, event.clipboardData.files));
addEventListener("drop", (event) => take(event, event.dataTransfer.files));
addEventListener("dragover", (event) => {
  if (!$("#search")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
for (const type of ["dragleave", "drop"]) {
  addEventListener(type, () => document.body.classList.remove("dragging"));
}
