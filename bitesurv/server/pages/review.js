import { severalInsects } from "./box.js";
import { $, api, ask, element, fill, showGuesses } from "./common.js";
import { showPhotos } from "./viewer.js";
import { facts, introduce, nameOf, shortened } from "./words.js";

const SKIN_KEYS = { ant: "a", bed_bug: "b", chigger: "c", flea: "f", mosquito: "m", spider: "p", tick: "t", no_bite: "n", other_skin: "r" };
const QUEUE_KINDS = ["first_detection", "behind_alert", "uncertain", "audit"];

const history = [];
let choices, list, waiting;

const say = (text, className = "") => Object.assign($("message"), { textContent: text, className });

/** One step at a time: a key pressed meanwhile would fall on a photo that nobody has seen yet. */
function step(action) {
  return async (event) => {
    event?.preventDefault();
    if (event && document.body.ariaBusy === "true") return;
    document.body.ariaBusy = true;
    document.activeElement.blur(); // or Enter would press the last button again
    try {
      await action(event);
    } catch (error) {
      say(error.message, "error");
    }
    document.body.ariaBusy = false;
  };
}

async function reviewer(change = false) {
  const value = localStorage.getItem("reviewer") ?? "";
  if (change || !value) {
    localStorage.setItem("reviewer", await ask("Your name", "It is stored with each of your decisions.", { value }));
  }
  $("reviewer").textContent = localStorage.getItem("reviewer") || "Give your name";
  return localStorage.getItem("reviewer");
}

async function open(among, search) {
  list = { among, search, items: [], skipped: [] };
  await show();
}

/** What Enter records. A rejection or a duplicate that is right needs no record. */
function proposal({ kind, status, review, subject, guesses, species }) {
  if (kind === "audit" && review) {
    return { action: review.label ? "label" : "reject", subject: review.subject, label: review.label, species: review.species ?? review.taxon };
  }
  const stands = kind !== "audit" && (review || ["rejected", "duplicate"].includes(status));
  return stands || !subject ? null : { subject, label: guesses[0].label, species };
}

async function show() {
  $("desk").inert = true;
  if (!list.items.length) {
    const { among, search, skipped } = list;
    ({ items: list.items, waiting } = await api("review/queue", { among, search, skipped }));
  }
  for (const tab of $("lists").children) {
    const kinds = tab.value === "queue" ? QUEUE_KINDS : [tab.value];
    tab.lastChild.textContent = kinds.reduce((sum, kind) => sum + (waiting[kind] ?? 0), 0).toLocaleString("en");
    tab.ariaCurrent = tab.value === list.among;
  }
  const [item] = list.items;
  $("desk").hidden = $("skip").disabled = !item;
  $("done").hidden = Boolean(item);
  $("undo").disabled = !history.length;
  if (item) await showItem(item);
  else showEnd();
  $("desk").inert = false;
}

async function showItem(item) {
  const proposed = proposal(item);
  const guess = proposed && nameOf(choices, proposed);
  const [tag, headline, why] = introduce(choices, item, guess);
  $("desk").dataset.submission = item.submission_id;
  $("kind").className = `tag ${item.kind}`;
  fill("kind", tag);
  fill("headline", headline);
  fill("why", why);
  fill("several", severalInsects(item));
  fill("facts", facts(item));
  fill("proposal", guess ? `Confirm: ${guess}` : "Leave it as it is");
  showGuesses($("guesses"), item.guesses);
  const visible = await showPhotos(item);
  for (const button of document.querySelectorAll(".actions button")) button.disabled = !visible;
}

function showEnd() {
  const searched = list.among === "found" && !list.skipped.length;
  fill("done-headline", searched ? "No such photo" : "Nothing more in this list");
  fill("done-note", searched ? "Give a whole report id, or part of a file's name."
    : "Photos that you skipped come back when you open the list again.");
}

async function advance(decision) {
  const item = list.items[0];
  let recorded = null;
  if (decision) {
    const { submission_id, kind } = item;
    recorded = await api("review/decisions", { submission_id, audit: kind === "audit", reviewer: await reviewer(), ...decision });
  }
  list.items.shift();
  list.skipped.push(item.submission_id);
  history.push({ list, item, recorded });
  count(item, recorded, -1);
  say(recorded ? `Saved: ${nameOf(choices, recorded)}.` : "Skipped.");
  await show();
}

function count(item, recorded, change) {
  if (item.kind !== "decided") waiting[item.kind] = (waiting[item.kind] ?? 0) + change;
  if (recorded && !item.review) waiting.decided = (waiting.decided ?? 0) - change;
}

async function undo() {
  const { list: itsList, item, recorded } = history.at(-1);
  if (recorded) await api("review/undo", { review_id: recorded.review_id, reviewer: await reviewer() });
  history.pop();
  list = itsList;
  list.skipped.pop();
  list.items.unshift(item);
  count(item, recorded, +1);
  say(recorded ? `Undone: ${nameOf(choices, recorded)}.` : "");
  await show();
}

const label = (answer) => advance(answer && { action: "label", ...answer });

function addChoices() {
  for (const [subject, names] of Object.entries(choices.labels)) {
    for (const [index, [value, name]] of Object.entries(names).entries()) {
      const key = subject === "skin" ? SKIN_KEYS[value] : "123456789"[index];
      const button = element("button", {}, shortened(name));
      if (key) {
        button.prepend(element("kbd", {}, key.toUpperCase()));
        button.dataset.key = key;
      }
      button.onclick = step(() => label({ subject, label: value }));
      $(subject).append(button);
    }
  }
  $("known-species").append(...choices.species.map((value) => element("option", { value })));
}

$("confirm").onclick = step(() => label(proposal(list.items[0])));
$("reject").onclick = step(() => advance({ action: "reject" }));
$("skip").onclick = step(() => advance(null));
$("undo").onclick = step(undo);
$("reviewer").onclick = step(() => reviewer(true));
$("name-species").onclick = step(async () => {
  const asked = ask("Species", "A species or genus, such as Aedes albopictus or Ixodes.");
  document.querySelector("dialog input").setAttribute("list", "known-species");
  if (await asked) await label({ species: await asked });
});
$("rebuild").onclick = step(async () => {
  say("Rebuilding the tables and the report…");
  say((await api("review/rebuild", {})).summary.join(". "));
  await open(list.among, list.search);
});
$("find").onsubmit = step(({ target }) => open("found", target.search.value));
for (const tab of $("lists").children) tab.onclick = step(() => open(tab.value));

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest(event.key === "Enter" ? "input, button, a" : "input, dialog")) return;
  // Some keyboards, such as the French, type digits only with Shift.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
  const button = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (!button?.checkVisibility() || button.closest("[inert]")) return;
  event.preventDefault();
  button.click();
});

await step(async () => {
  choices = await api("review/choices");
  addChoices();
  await reviewer();
  await open("queue");
})();
