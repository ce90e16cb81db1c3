// Starts the review page, and says what each button does.
import { api } from "./api.js";
import { bullets, dialog, note } from "./dialogs.js";
import { $, element } from "./dom.js";
import { addChoices, choices } from "./choices.js";
import { openHistory } from "./history.js";
import "./keys.js";
import { current, decide, openList, undo } from "./queue.js";
import { askName, ownName } from "./reviewer.js";
import { askSpecies } from "./species.js";
import { isBusy, load, say, step } from "./steps.js";
import { plural } from "./words.js";

let reopen, isNaming = false;

/** Opens the tab of this name, which is a list of photos or of decisions. `then` follows a decision. */
async function open(name, search, then) {
  reopen = () => open(name, search, then);
  await load(async () => {
    if (!choices.labels) addChoices(await api("review/choices"), (decision) => step(() => decide(decision)));
    if (!["decided", "disputed"].includes(name)) return openList(name, search, then);
    await openHistory(name, ({ submission_id }) => open("found", submission_id, () => open(name)));
  });
}

/**
 * Asks the reviewer for a species, and saves it as the decision on the photo. It opens at once, even
 * while the page waits, or else the letters of the name would be taken for keys.
 */
async function nameSpecies(event) {
  event.preventDefault();
  if (isNaming) return;
  isNaming = true;
  const decision = await askSpecies(() => (isBusy() || $("desk").hidden || $("confirm").disabled ? null : current()));
  isNaming = false;
  // Saving is a step of its own, so that a retry need not ask for the species again.
  if (decision) await step(() => decide(decision))();
}

/** Has the server rebuild the tables and the map page, and shows which alerts that changed. */
async function rebuild() {
  say("Rebuilding the tables and the map page…");
  const { summary, raised, retracted } = await api("review/rebuild", {}, { signal: null });
  const counted = (alerts, done) => (alerts.length ? [element("h3", {}, `${plural(alerts.length, "alert")} ${done}`), bullets(alerts)] : []);
  await reopen();
  say(`Rebuilt. ${raised.length ? plural(raised.length, "alert") : "No alert"} raised. ${summary.slice(0, 2).join(". ")}.`);
  if (!raised.length && !retracted.length) return;
  const content = [...counted(raised, "raised"), ...counted(retracted, "retracted"), note("The map page shows this now. The next run sends it.")];
  await dialog({ title: "The tables are rebuilt", content, yes: "Close", unasked: true });
}

$("confirm").onclick = step(() => decide(current().proposed));
$("reject").onclick = step(() => decide({ action: "reject" }));
$("skip").onclick = step(() => decide(null));
$("undo").onclick = step(undo);
$("reviewer").onclick = step(askName);
$("name-species").onclick = nameSpecies;
$("rebuild").onclick = step(rebuild);
$("find").onsubmit = step(() => open("found", $("find").search.value));
for (const tab of $("lists").children) tab.onclick = step(() => open(tab.value));

await step(async () => {
  // This request makes the page ask for the token before it asks for a name.
  await api("health").catch(() => {});
  if (!ownName()) await askName();
  await open("queue");
})();
