// Starts the review page, and says what each button does.
import { api } from "./api.js";
import { bullets, dialog, note } from "./dialogs.js";
import { $, element } from "./dom.js";
import { openHistory } from "./history.js";
import "./keys.js";
import { current, decide, openList, undo } from "./queue.js";
import { askName, ownName } from "./reviewer.js";
import { askSpecies } from "./species.js";
import { load, say, step } from "./steps.js";
import { labelNames, plural, shortened } from "./words.js";

const SKIN_KEYS = { ant: "a", bed_bug: "b", chigger: "c", flea: "f", mosquito: "m", spider: "p", tick: "t", no_bite: "n", other_skin: "r" };

let choices, reopen;

/** Opens the tab of this name, which is a list of photos or of decisions. */
async function open(name, search) {
  reopen = () => open(name, search);
  await load(async () => {
    choices ??= addChoices(await api("review/choices"));
    if (["decided", "disputed"].includes(name)) await openHistory(name, ({ submission_id }) => open("found", submission_id));
    else await openList(name, search);
  });
}

/** Adds a button, with its key, for each label that the server offers. Returns the choices. */
function addChoices(given) {
  Object.assign(labelNames, given.labels);
  for (const [subject, names] of Object.entries(given.labels)) {
    for (const [index, [label, name]] of Object.entries(names).entries()) {
      const key = subject === "skin" ? SKIN_KEYS[label] : "123456789"[index];
      const button = element("button", { onclick: step(() => decide({ action: "label", subject, label })) }, shortened(name));
      if (key) {
        button.prepend(element("kbd", {}, key.toUpperCase()));
        button.dataset.key = key;
      }
      $(subject).append(button);
    }
  }
  return given;
}

/** Asks the reviewer for a species, and saves it as the decision on the photo. */
async function nameSpecies() {
  const decision = await askSpecies(current(), choices);
  // Saving is a step of its own, so that a retry need not ask for the species again.
  if (decision) await step(() => decide(decision))();
}

/** Has the server rebuild the tables and the report, and shows which alerts that changed. */
async function rebuild() {
  say("Rebuilding the tables and the report…");
  const { summary, raised, retracted } = await api("review/rebuild", {}, { signal: null });
  const counted = (alerts, done) => (alerts.length ? [element("h3", {}, `${plural(alerts.length, "alert")} ${done}`), bullets(alerts)] : []);
  await reopen();
  say(`Rebuilt. ${raised.length ? plural(raised.length, "alert") : "No alert"} raised. ${summary.slice(0, 2).join(". ")}.`);
  if (!raised.length && !retracted.length) return;
  const content = [...counted(raised, "raised"), ...counted(retracted, "retracted"), note("The report shows this now. The next run sends it.")];
  await dialog({ title: "The tables are rebuilt", content, yes: "Close" });
}

$("confirm").onclick = step(() => decide(current().proposed));
$("reject").onclick = step(() => decide({ action: "reject" }));
$("skip").onclick = step(() => decide(null));
$("undo").onclick = step(undo);
$("reviewer").onclick = step(askName);
$("name-species").onclick = step(nameSpecies);
$("rebuild").onclick = step(rebuild);
$("find").onsubmit = step(() => open("found", $("find").search.value));
for (const tab of $("lists").children) tab.onclick = step(() => open(tab.value));

await step(async () => {
  // This request makes the page ask for the token before it asks for a name.
  await api("health").catch(() => {});
  if (!ownName()) await askName();
  await open("queue");
})();
