// Fills the panel beside the photo: why it is shown, what was decided before, and what Enter does.
import { severalInsects } from "./box.js";
import { $, element, fill, showGuesses } from "./dom.js";
import { forecast } from "./saving.js";
import { showOnly } from "./steps.js";
import { showPhotos } from "./viewer.js";
import { decisionInWords, facts, introduce, nameOf } from "./words.js";

let shownProposal;

/**
 * Returns the decision that Enter would record, or null if there is none. A rejection, duplicate or
 * earlier decision that is right needs no new record.
 */
function proposal({ submission_id, kind, status, decisions, subject, guesses, species }) {
  const repeat = (earlier) => (earlier.label
    ? { action: "label", subject: earlier.subject, label: earlier.label, species: earlier.species ?? earlier.taxon, life_stage: earlier.life_stage }
    : { action: "reject" });
  const own = decisions.find((each) => each.submission_id === submission_id);
  if (kind === "audit" && own) return repeat(own);
  if (!subject || (kind !== "audit" && (own || ["rejected", "duplicate"].includes(status)))) return null;
  // Confirming the model's genus must not undo a species that was named on another photo.
  const reportDecision = decisions.find((each) => each.subject === subject);
  return reportDecision?.label === guesses[0].label
    ? repeat(reportDecision)
    : { action: "label", subject, label: guesses[0].label, species };
}

/** Shows a photo of the queue with its panel. The buttons work only if the photo can be seen. */
export async function showItem(item) {
  const proposed = proposal(item);
  const guess = proposed && nameOf(proposed);
  const [kind, tag, headline, why] = introduce(item, guess);
  $("desk").dataset.submission = item.submission_id;
  $("kind").className = `tag ${kind}`;
  fill("kind", tag);
  fill("headline", headline);
  fill("why", why);
  fill("several", severalInsects(item));
  fill("facts", facts(item));
  fill("proposal", guess ? `Confirm: ${guess}` : "Leave it as it is");
  fill("raises", null);
  $("audit").hidden = item.kind !== "audit";
  showGuesses($("guesses"), item.guesses);
  showEarlierDecisions(item);
  showOnly("desk");
  $("panel").scrollTop = 0;

  Object.assign(item, { announced: [], proposed });
  shownProposal = proposed;
  const announcing = proposed && announceAlerts(item, proposed);
  const visible = await showPhotos(item);
  for (const button of document.querySelectorAll(".actions button")) button.disabled = !visible;
  // Only a first detection waits for the forecast, since other photos seldom raise an alert.
  if (kind === "first_detection") await announcing;
}

/**
 * Shows the alerts that confirming the photo would raise. If this forecast fails or comes late,
 * saving shows them in a dialog instead.
 */
async function announceAlerts(item, proposed) {
  const alerts = await (proposed.expected = forecast(item, proposed).catch(() => null));
  if (shownProposal !== proposed || !alerts?.length) return;
  fill("raises", `Confirming raises an alert: “${alerts.join(" ")}”`);
  item.announced = alerts;
}

/** Lists the decisions on the photo's report, and who else has the report open. */
function showEarlierDecisions(item) {
  const lines = item.decisions.map((each) => decisionInWords(each, item));
  if (lines.length) lines.push("The newest label holds for the whole report.");
  if (item.held_by) lines.unshift(`${item.held_by} has this report open now.`);
  $("earlier").replaceChildren(...lines.map((line) => element("li", {}, line)));
  $("earlier").hidden = !lines.length;
}
