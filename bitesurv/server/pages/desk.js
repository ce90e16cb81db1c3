// Fills the panel beside the photo: why it is shown, what was decided before, and what Enter does.
import { severalInsects } from "./box.js";
import { showChoicesFor } from "./choices.js";
import { $, element, fill, showGuesses } from "./dom.js";
import { showOnly, step } from "./steps.js";
import { showPhotos } from "./viewer.js";
import { alertWarning } from "./warnings.js";
import { decisionInWords, facts, introduce, nameOf } from "./words.js";

const KEEP = { action: "keep" };

/** Returns a decision that says the same as an earlier one. */
const repeat = ({ subject, label, species, taxon, life_stage }) =>
  (label ? { action: "label", subject, label, species, taxon, life_stage } : { action: "reject" });

/** Returns the decision that Enter would record. */
function proposal({ submission_id, kind, status, decisions, disputes, subject, guesses, species, species_guesses, taxon }) {
  const own = decisions.find((each) => each.submission_id === submission_id);
  if (disputes.length) return repeat(disputes[0]);
  if (kind === "audit" && own) return repeat(own);
  if (!subject || (kind !== "audit" && (own || ["rejected", "duplicate"].includes(status)))) return KEEP;
  // Confirming the model's genus must not undo a species that was named on another photo.
  const reportDecision = decisions.find((each) => each.subject === subject);
  if (reportDecision?.label === guesses[0].label) return repeat(reportDecision);
  const suspected = species_guesses.find(({ label }) => label === taxon)?.label;
  return { action: "label", subject, label: guesses[0].label, species: suspected ?? species };
}

/** Returns the guesses that answer the question: for a species, its own chance and the runners-up. */
function guessesFor({ species }, { guesses, species_guesses }) {
  const asked = species_guesses.find(({ label }) => label === species);
  return asked ? [asked, ...species_guesses.filter((other) => other !== asked).slice(0, 2)] : guesses;
}

/**
 * Shows a photo of the queue with its panel. The buttons work only if the photo can be seen.
 * `actions` has the functions that `decide` on the photo and `withdraw` an earlier decision.
 */
export async function showItem(item, actions) {
  const proposed = (item.proposed = proposal(item));
  const guess = proposed === KEEP ? null : nameOf(proposed);
  const [kind, tag, headline, why] = introduce(item, guess);
  $("desk").dataset.submission = item.submission_id;
  $("kind").className = `tag ${kind}`;
  fill("kind", tag);
  fill("headline", headline);
  fill("why", why);
  fill("several", severalInsects(item));
  fill("facts", facts(item));
  fill("proposal", guess ? `Confirm: ${guess}` : "Leave it as it is");
  fill("raises", (item.warned = alertWarning(proposed, item)));
  $("audit").hidden = item.kind !== "audit";
  showGuesses($("guesses"), guessesFor(proposed, item));
  $("guesses").classList.toggle("of-species", Boolean(proposed.species));
  showChoicesFor(proposed.subject ?? item.review?.subject ?? item.subject ?? "insect");
  showEarlierDecisions(item, actions);
  showOnly("desk");
  $("panel").scrollTop = 0;

  const visible = await showPhotos(item);
  // Naming a species stays on, so that its letters never become keys. It refuses to save instead.
  for (const button of document.querySelectorAll(".actions button:not(#name-species)")) button.disabled = !visible;
}

/** Lists the decisions on the photo's report, or both sides of a disagreement, and who has it open. */
function showEarlierDecisions(item, { decide, withdraw }) {
  const line = (text, ...buttons) => element("li", {}, element("span", {}, text), ...buttons);
  const button = (text, action) => element("button", { onclick: step(action) }, text);
  const lines = item.disputes.length
    ? item.disputes.map((each) => line(decisionInWords(each, item), button("This is right", () => decide(repeat(each)))))
    : item.decisions.map((each) => line(decisionInWords(each, item), button("Withdraw", () => withdraw(each))));
  if (lines.length && !item.disputes.length) lines.push(line("The newest label holds for the whole report."));
  if (item.held_by) lines.unshift(line(`${item.held_by} has this report open now.`));
  $("earlier").replaceChildren(...lines);
  $("earlier").hidden = !lines.length;
}
