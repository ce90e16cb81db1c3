// Shows the lists of decisions and of disagreements, a page at a time.
import { api, picture } from "./api.js";
import { note } from "./dialogs.js";
import { $, element, fill } from "./dom.js";
import { letGo, ownName } from "./reviewer.js";
import { load, showOnly, step } from "./steps.js";
import { selectTab, showCounts } from "./tabs.js";
import { withdraw } from "./withdrawing.js";
import { decidedBy, facts, nameOf } from "./words.js";

const PAGE_SIZE = 25;
const LISTS = {
  decided: {
    title: "Decisions, the newest first",
    lead: "If you withdraw one, the decision before it holds again, or else the model's label.",
    empty: "No decisions yet.",
  },
  disputed: {
    title: "Where reviewers disagree",
    lead: "The newest decision holds until someone settles it, or one of the two withdraws theirs.",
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
  const tags = [entry.action !== "keep" && (entry.replaced ? ["", "Replaced"] : ["decided", "Holds"]), entry.disputed && ["uncertain", "Disputed"], entry.audit && ["", "Audit"]];
  const button = (text, action) => element("button", { onclick: step(() => action(entry)) }, text);
  return element("li", { className: continues ? "continues" : "" },
    thumbnail(entry),
    element("div", {},
      element("p", {}, element("strong", {}, nameOf(entry)), ...tags.filter(Boolean).map(([kind, text]) => element("span", { className: `tag ${kind}` }, text))),
      element("p", {}, decidedBy(entry))),
    note(facts(entry)),
    element("div", { className: "buttons" }, button(entry.disputed ? "Settle" : "Open", shown.openPhoto),
      button("Withdraw", async () => (await withdraw(entry, entry)) && load(showPage))));
}

function thumbnail(entry) {
  const image = element("img", { alt: "" });
  picture(entry.sha256).then((blob) => blob && thumbnails.push(image.src = URL.createObjectURL(blob)), () => {});
  return element("span", { className: "thumb" }, image);
}

async function turnPages(pages) {
  shown.offset = Math.max(0, shown.offset + pages * PAGE_SIZE);
  await load(showPage);
  $("history").scrollTop = 0;
}

$("newer").onclick = step(() => turnPages(-1));
$("older").onclick = step(() => turnPages(1));
$("only-mine").onchange = step(() => turnPages(-Infinity));
