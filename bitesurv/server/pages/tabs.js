// Shows the counts on the tabs, and the audit's progress.
import { $, fill } from "./dom.js";
import { auditProgress } from "./words.js";

const QUEUE_KINDS = ["first_detection", "behind_alert", "uncertain", "audit"];
const counts = {};

export function selectTab(name) {
  for (const tab of $("lists").children) tab.ariaCurrent = tab.value === name;
}

/** Shows the counts, after updating them from an answer of the server if one is given. */
export function showCounts(answer) {
  const { waiting, audit, decisions, disagreements } = Object.assign(counts, answer);
  const numbers = { decided: decisions, disputed: disagreements };
  if (waiting) {
    numbers.queue = QUEUE_KINDS.reduce((sum, kind) => sum + (waiting[kind] ?? 0), 0);
    numbers.audit = `${audit.done.toLocaleString("en")}/${audit.sample.toLocaleString("en")}`;
    for (const kind of ["rejected", "duplicate"]) numbers[kind] = waiting[kind] ?? 0;
    Object.assign($("audit-bar"), { max: audit.sample || 1, value: audit.done });
    fill("audit-progress", auditProgress(audit));
    for (const id of ["models", "notice-models"]) fill(id, counts.models_in_words);
  }
  for (const tab of $("lists").children) tab.lastChild.textContent = numbers[tab.value]?.toLocaleString("en") ?? "";
}

/**
 * Updates the counts for a decision in this tab, until the server next sends them. `by` is 1, or -1
 * for an undo.
 */
export function countDecision({ kind }, { subject }, by) {
  counts.waiting[kind] = Math.max(0, (counts.waiting[kind] ?? 0) - by);
  counts.decisions += by;
  if (kind === "audit") {
    counts.audit.done += by;
    if (subject === "insect") counts.audit.insects += by;
  }
  showCounts();
}

export const auditSummary = () => (counts.audit.sample ? auditProgress(counts.audit) : "The model has labelled no insect photo yet.");
