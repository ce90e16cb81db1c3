// Shows the lists of decisions and of disagreements, a page at a time.
import { api, picture } from "./api.js";
import { bullets, dialog, note } from "./dialogs.js";
import { $, element, fill } from "./dom.js";
import { letGo, ownName, signature } from "./reviewer.js";
import { load, say, showOnly, step } from "./steps.js";
import { selectTab, showCounts } from "./tabs.js";
import { decidedBy, decisionInWords, facts, nameOf } from "./words.js";

const PAGE_SIZE = 25;
const LISTS = {
  decided: {
    title: "Decisions, the newest first",
    lead: "If you withdraw one, the decision before it holds again, or else the model's label.",
    empty: "No decisions yet.",
  },
  disputed: {
    title: "Where reviewers disagree",
    lead: "The newest decision holds. A report leaves this list when one of them changes or withdraws theirs.",
    empty: "No reviewers disagree.",
  },
};
let shown, thumbnails = [];

/**
 * Opens the list "decided" or "disputed". `openPhoto` is called with the entry whose photo the
 * reviewer wants to see.
 */
export async function openHistory(name, openPhoto) {
  shown = { name, openPhoto, offset: 0 };
  await letGo();
  await load(showPage);
}

/** Fetches and shows the open list's current page. */
async function showPage() {
  const { name, offset } = shown;
  const disputed = name === "disputed";
  selectTab(name);
  const reviewer = !disputed && $("only-mine").checked ? ownName() : null;
  const { entries, total, ...counts } = await api("review/history", { disputed, reviewer, offset, limit: PAGE_SIZE });
  if (offset && !entries.length) return turnPages(-1);
  showCounts(counts);
  thumbnails.splice(0).forEach(URL.revokeObjectURL);
  fill("history-title", LISTS[name].title);
  fill("history-lead", total ? LISTS[name].lead : LISTS[name].empty);
  $("only-mine").parentElement.hidden = disputed;
  $("entries").replaceChildren(...entries.map((entry, at) => entryRow(entry, disputed && entries[at - 1]?.report === entry.report)));
  fill("page", `${offset + 1} to ${offset + entries.length} of ${total.toLocaleString("en")}`);
  $("pages").hidden = total <= PAGE_SIZE;
  $("newer").disabled = !offset;
  $("older").disabled = offset + PAGE_SIZE >= total;
  showOnly("history");
}

/** Returns one decision's list item. `continues` says that the one above is on the same report. */
function entryRow(entry, continues) {
  const tags = [entry.replaced ? ["", "Replaced"] : ["decided", "Holds"], entry.disputed && ["uncertain", "Disputed"], entry.audit && ["", "Audit"]];
  const button = (text, action) => element("button", { onclick: step(() => action(entry)) }, text);
  return element("li", { className: continues ? "continues" : "" },
    thumbnail(entry),
    element("div", {},
      element("p", {}, element("strong", {}, nameOf(entry)), ...tags.filter(Boolean).map(([kind, text]) => element("span", { className: `tag ${kind}` }, text))),
      element("p", {}, decidedBy(entry))),
    note(facts(entry)),
    element("div", { className: "buttons" }, button("Open", shown.openPhoto), button("Withdraw", withdraw)));
}

function thumbnail(entry) {
  const image = element("img", { alt: "" });
  picture(entry.sha256).then((blob) => blob && thumbnails.push(image.src = URL.createObjectURL(blob)), () => {});
  return element("span", { className: "thumb" }, image);
}

/** Withdraws a decision, once the reviewer has seen which alerts that would raise and agreed. */
async function withdraw(entry) {
  const undo = { review_id: entry.review_id, reviewer: await signature() };
  const { alerts } = await api("review/forecast-undo", undo);
  const content = [
    bullets([decisionInWords(entry, entry)]),
    alerts.length
      ? element("p", { className: "raises" }, `Withdrawing it raises an alert: “${alerts.join(" ")}”`)
      : note("An alert that rests on it alone is retracted in the next tables."),
  ];
  if (!(await dialog({ title: "Withdraw this decision?", content, yes: "Withdraw", no: "Keep it" }))) return;
  await api("review/undo", undo);
  say(`Withdrawn: ${nameOf(entry)}.`);
  await load(showPage);
}

async function turnPages(pages) {
  shown.offset = Math.max(0, shown.offset + pages * PAGE_SIZE);
  await load(showPage);
  $("history").scrollTop = 0;
}

$("newer").onclick = step(() => turnPages(-1));
$("older").onclick = step(() => turnPages(1));
$("only-mine").onchange = step(() => turnPages(-Infinity));
