// What each button with a data-action does.

import { ask, choose } from "./dialogs.js";
import { start } from "./jobs.js";
import { $, refresh, revision, tell } from "./page.js";
import { get, post } from "./requests.js";
import { deselect, seen, selected } from "./selection.js";

const thisPerson = () => JSON.parse($("[data-person]")?.dataset.person ?? "null");
const people = () => (thisPerson() === null ? selected() : [thisPerson()]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The revision of this tab's last correction, so that undo cannot take back a later one unseen.
let corrected = null;

// Gives the service's answer, or null if the change was not made.
async function change(path, body) {
  try {
    const outcome = await post(path, body);
    deselect();
    return outcome;
  } catch (problem) {
    if (problem.kind === "contradiction") {
      const texts = { heading: "Overrule an earlier answer?", detail: problem.message };
      const agreed = await ask("confirm", { ...texts, verb: "Overrule" });
      return agreed && change(path, { ...body, overrule: true });
    }
    if (problem.kind === "conflict") {
      corrected = null;
      deselect();
      await refresh();
      problem.message = `Somebody else changed the gallery. ${problem.message}`;
    }
    throw problem;
  }
}

async function correct(path, body, said) {
  const done = await change(path, body);
  if (!done) return;
  corrected = done.revision;
  await refresh(...done.people.slice(0, 1));
  const overruled = done.overruled.map((earlier) => ` Until now, ${earlier}.`).join("");
  tell(said ?? `Done: ${done.description}.${overruled}`, { canUndo: true });
}

async function erase(body) {
  tell("Erasing, and rewriting the gallery's file…", { lasts: true });
  const { images } = await change("erase", body);
  await refresh();
  tell(images ? `Erased ${counted(images, "picture")}.` : "There was nothing to erase.");
}

function answer(same, said) {
  const [first, second] = ["first", "second"].map((side) => Number($(".sides").dataset[side]));
  return correct("answer", { first, second, same, revision: revision() }, said);
}

// Each reads the revision before any dialog opens, since the page may be refreshed behind one.
export const actions = {
  deselect,
  same: () => answer(true, "Saved: the same person."),
  different: () => answer(false, "Saved: different people."),
  unsure: () => answer(null, "Passed over."),
  merge: () => correct("merge", { people: selected(), revision: seen() }),
  split: () => correct("split", { person: thisPerson(), tracks: selected(), revision: seen() }),

  async refresh() {
    corrected = null;
    await refresh();
  },

  async undo() {
    const undone = await change("undo", { revision: corrected ?? revision() });
    corrected = undone.revision;
    await refresh(...undone.people.slice(0, 1));
    tell(`Undone: ${undone.description}.`);
  },

  async name() {
    const [[old], revision] = [people(), seen()];
    const name = (await ask("name", {}, { name: old }))?.get("name");
    if (!name || name === old) return;
    const other = await get("person", { name }).catch(() => null);
    if (!other || other.name === old) return correct("rename", { old, new: name, revision });
    const detail = `Somebody is already named ${other.name}. Is ${old} the same person?`;
    if (await ask("confirm", { heading: "Merge them?", detail, verb: "Merge" })) {
      await correct("merge", { people: [other.name, old], revision });
    }
  },

  async mergeInto() {
    const [others, revision] = [people(), seen()];
    const kept = await choose({ heading: "Merge into whom?", verb: "Merge" }, others);
    if (kept) await correct("merge", { people: [kept, ...others], revision });
  },

  async move() {
    const [tracks, revision] = [selected(), seen()];
    const heading = `Move ${counted(tracks.length, "track")} to whom?`;
    const to = await choose({ heading, verb: "Move" }, people());
    if (to) await correct("move", { tracks, to, revision });
  },

  async erase() {
    const [names, revision] = [people(), seen()];
    const heading = `Erase ${names.length > 1 ? `${names.length} people` : "this person"}?`;
    if (await ask("erase", { heading, detail: names.join(", ") })) {
      await erase({ people: names, revision });
    }
  },

  async eraseTracks() {
    const [tracks, revision] = [selected(), seen()];
    const heading = `Erase ${counted(tracks.length, "track")}?`;
    const detail = `${thisPerson()}: ${tracks.map((id) => `@${id}`).join(", ")}`;
    if (await ask("erase", { heading, detail })) await erase({ tracks, revision });
  },

  async expire() {
    const form = await ask("expire");
    if (form) await erase({ older_than: `${Number(form.get("days"))}d` });
  },

  async add() {
    const form = await ask("add");
    if (!form) return;
    form.set("track", "upload"); // They are one person, with a name or without.
    await start("add", form);
  },

  link() {
    corrected = null;
    return start("link");
  },

  async refit() {
    if (await ask("refit")) await start("refit");
  },
};
