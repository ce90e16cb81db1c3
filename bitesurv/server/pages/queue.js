// Takes the reviewer through a list of photos, and back again with undo.
import { api } from "./api.js";
import { showItem } from "./desk.js";
import { $ } from "./dom.js";
import { claim, letGo } from "./reviewer.js";
import { save } from "./saving.js";
import { load, say, showNotice } from "./steps.js";
import { auditSummary, countDecision, selectTab, showCounts } from "./tabs.js";
import { withdraw } from "./withdrawing.js";
import { nameOf, plural } from "./words.js";

const steps = [];
let list;

export const current = () => list.items[0];

/** Opens one of the server's lists of photos, and shows its first photo. `then` follows a decision. */
export async function openList(among, search, then) {
  list = { among, search, then, items: [], passed: new Set(), skipped: 0 };
  await load(showNext);
}

/** Shows the next photo that is free to review, or a notice if the list has no more. */
async function showNext() {
  selectTab(list.among);
  $("undo").disabled = !steps.length;
  const elsewhere = [];
  if (await claimNext(elsewhere)) return showItem(current(), { decide, withdraw: withdrawEarlier });
  await letGo();
  showEnd(elsewhere.length);
}

/**
 * Claims the list's next photo, and resolves to whether there is one. It passes over reports that
 * were decided since the list was fetched, and those that another reviewer has open, whose photos
 * it adds to `elsewhere`.
 */
async function claimNext(elsewhere) {
  while (list.items.length || (await fetchMore(elsewhere))) {
    const item = current();
    const claimed = await claim(item).catch((error) => { if (error.status !== 404) throw error; });
    Object.assign(item, claimed);
    if (claimed && (item.isWanted || list.among === "found")) return true;
    // A photo that can't be claimed has been forgotten since the list was fetched.
    if (!claimed) list.passed.add(item.submission_id);
    else if (item.held_by) elsewhere.push(item.submission_id);
    else if (item.decisions.every(({ commit_number }) => commit_number <= list.commit)) return true;
    list.items.shift();
  }
  return false;
}

/** Fetches the list's next photos, and resolves to whether there are any. */
async function fetchMore(elsewhere) {
  const { among, search, passed } = list;
  const { items, commit_number, ...counts } = await api("review/queue", { among, search, skipped: [...passed, ...elsewhere] });
  Object.assign(list, { items, commit: commit_number });
  showCounts(counts);
  return items.length > 0;
}

/** Says that the list has no more photos, and how many were skipped or are open elsewhere. */
function showEnd(elsewhere) {
  const { among, search, passed, skipped } = list;
  if (among === "found" && !passed.size) return showNotice("No such photo", "Give a whole report id, or part of a file's name.");
  const lines = [
    elsewhere && `Other reviewers have ${plural(elsewhere, "photo")} open.`,
    skipped && `You skipped ${plural(skipped, "photo")}.`,
    among === "audit" ? auditSummary() : among !== "found" && "Each run may bring more.",
  ];
  const headline = passed.size ? "Nothing more in this list" : "Nothing waits in this list";
  showNotice(headline, lines.filter(Boolean).join(" "), "Look again", () => openList(among, search));
}

/**
 * Saves the decision on the photo that is shown, and goes on. A decision of null skips the photo.
 */
export async function decide(decision) {
  const item = current();
  const recorded = decision && (await save(item, decision));
  if (decision && !recorded) {
    item.isWanted = true;
    say("Nothing was saved.");
    return load(showNext);
  }
  list.items.shift();
  list.passed.add(item.submission_id);
  if (!recorded) list.skipped += 1;
  steps.push({ list, item, recorded });
  if (recorded) countDecision(item, recorded, 1);
  say(recorded ? `Saved: ${nameOf(recorded)}.` : "Skipped.");
  $("undo").disabled = false;
  await load(list.then ?? showNext);
}

/** Returns the label that holds for a photo's report without this decision, if there is one. */
function labelWithout({ review_id }, { decisions, expert_label, expert_species }) {
  return decisions.find((each) => each.review_id !== review_id) ?? (expert_label && { label: expert_label, species: expert_species });
}

/** Takes back this tab's last decision or skip, and shows that photo again. */
export async function undo() {
  const { list: itsList, item, recorded } = steps.at(-1);
  const brings_back = recorded && recorded.action !== "keep" && labelWithout(recorded, item);
  if (!recorded) say("");
  else if (!(await withdraw({ ...recorded, brings_back }, item, { quietly: true }))) return;
  steps.pop();
  list = itsList;
  list.passed.delete(item.submission_id);
  if (recorded) countDecision(item, recorded, -1);
  else list.skipped -= 1;
  // The photos after it are fetched again, since their warnings may have rested on this decision.
  list.items = [Object.assign(item, { isWanted: true })];
  await load(showNext);
}

/** Withdraws a decision that is listed beside the photo, and shows the photo as it is without it. */
async function withdrawEarlier(decision) {
  const item = current();
  const { entries } = await api("review/history", { submission_id: decision.submission_id });
  const entry = entries.find(({ review_id }) => review_id === decision.review_id);
  if (entry && !(await withdraw(entry, item, { unasked: true }))) return;
  list.items = [];
  await load(showNext);
}
