// Questions to the user.

import { $, complain, on } from "./page.js";
import { get } from "./requests.js";

on("click", "[data-close]", (button) => button.closest("dialog").close());

// Gives the form's data, or null if it was cancelled.
export function ask(id, texts = {}, values = {}) {
  const dialog = $(`dialog#${id}`);
  const form = $("form", dialog);
  form.reset();
  for (const [slot, text] of Object.entries(texts)) $(`[data-text=${slot}]`, form).textContent = text;
  dialog.returnValue = "";
  dialog.showModal();
  for (const [name, value] of Object.entries(values)) {
    Object.assign(form.elements[name], { value }).select();
  }
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? new FormData(form) : null);
  });
}

// Gives somebody's name, or undefined.
export async function choose(texts, excluded) {
  const dialog = $("dialog#choose");
  const filter = $("[type=search]", dialog);

  async function list() {
    const containing = filter.value;
    const { people } = await get("people/page", { containing, limit: 36 });
    if (containing !== filter.value) return;
    const choices = people.filter(({ name }) => !excluded.includes(name)).map(choice);
    $(".choices", dialog).replaceChildren(...choices);
  }

  function choice({ name, cover }) {
    const label = $("template", dialog).content.firstElementChild.cloneNode(true);
    $("input", label).value = JSON.stringify(name);
    label.title = $("span", label).textContent = name;
    if (cover !== null) $("img", label).src = `/api/pictures/${cover}`;
    return label;
  }

  filter.value = "";
  filter.oninput = () => list().catch(complain);
  await list();
  const chosen = (await ask("choose", texts))?.get("person");
  return chosen ? JSON.parse(chosen) : undefined;
}
