// Describes photos and decisions in words.
import { choices } from "./choices.js";

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Returns the most exact name that a decision gives, or else what it did to the photo. */
export function nameOf({ action, subject, label, species, taxon, life_stage }) {
  const name = species ?? taxon ?? choices.labels[subject]?.[label] ?? label ?? (action === "keep" ? "Left as it is" : "Not usable");
  return life_stage ? `${name} (${life_stage})` : name;
}

export const decidedBy = ({ reviewer, reviewed_at }) => `${reviewer ?? "Someone"}, ${reviewed_at.slice(0, 16).replace("T", " ")} UTC`;

/** Says what a decision was, who made it, and whether it was on another photo than this one. */
export function decisionInWords(decision, { submission_id }) {
  const where = decision.submission_id === submission_id ? "" : ", on another photo of this report";
  return `${nameOf(decision)}${where}: ${decidedBy(decision)}`;
}

/** Says how much of the audit is done, and what effect it has on shares and risk. */
export function auditProgress({ done, sample, insects, insects_needed }) {
  const effect = insects >= insects_needed
    ? "From the next tables on, shares and risk are corrected by the errors found here. Each further photo makes that more exact."
    : `After ${plural(insects_needed - insects, "more insect")}, shares and risk are corrected by the errors found here, and no longer by the model's own test.`;
  return `${done.toLocaleString("en")} of ${sample.toLocaleString("en")} audited. ${effect}`;
}

/**
 * Returns the kind, tag, headline and reason with which the panel introduces a photo. `guess` names
 * what Enter would confirm.
 */
export function introduce(item, guess) {
  const own = item.decisions.find(({ submission_id }) => submission_id === item.submission_id);
  if (item.disputes.length) return ["uncertain", "Disagreement", "Which is right?", "Your decision settles it, and need not be either of theirs."];
  const kind = own && item.kind !== "audit" ? "decided" : item.kind === "found" ? item.status : item.kind;
  const question = guess ? `${guess}?` : "What does it show?";
  switch (kind) {
    case "decided":
      return [kind, "Decided", nameOf(own), "A new decision replaces it."];
    case "first_detection":
      return [kind, "Possible first detection", question, `It has no recent confirmed record in ${item.region}.`];
    case "behind_alert":
      return [kind, "Behind an alert", question, item.alert];
    case "audit":
      return [kind, "Random audit", question, "Drawn by chance to measure the model. Skip it only if you must."];
    case "uncertain":
      return [kind, "Uncertain", question, item.rule === "unlike_training_photos"
        ? "It is unlike the photos that the model learnt from."
        : "The model is not sure enough for this label to count."];
    case "rejected":
      return [kind, "Rejected", "Is it usable after all?", `${item.detail ? `Rejected: ${item.detail}. ` : ""}A label overrules the rejection.`];
    case "duplicate":
      return [kind, "Duplicate", "Is it a different photo?", "It was taken for a copy of the kept one. A label makes it count by itself."];
    default:
      return [kind, "Classified", question, item.subject ? "The model is sure of this label." : "The label is its sender’s or a reviewer’s, and not the model’s."];
  }
}

/** Returns one line with a photo's region, date, report, file, given label and credit. */
export function facts(item) {
  return [
    item.region ?? "No region",
    item.observed_on ?? "no date",
    item.report_id && `report ${item.report_id}`,
    item.file.split("/").pop(),
    item.expert_label && `labelled ${item.expert_label} in the input`,
    item.attribution,
  ].filter(Boolean).join(" · ");
}
