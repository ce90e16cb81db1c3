// Withdraws a decision, once the reviewer has seen what that may lead to.
import { api } from "./api.js";
import { bullets, dialog, note } from "./dialogs.js";
import { element } from "./dom.js";
import { signature } from "./reviewer.js";
import { say } from "./steps.js";
import { alertWarning, savedHere } from "./warnings.js";
import { decisionInWords, nameOf } from "./words.js";

/**
 * Resolves to whether the decision on this photo was withdrawn. With `quietly`, as for undoing one's
 * own last step, it asks only if the label that comes back may raise an alert. `unasked` is as for
 * `dialog`.
 */
export async function withdraw(decision, photo, { quietly = false, unasked = false } = {}) {
  const warning = alertWarning(decision.brings_back, photo);
  const content = [
    bullets([quietly ? nameOf(decision) : decisionInWords(decision, photo)]),
    warning
      ? element("p", { className: "raises" }, `The earlier label then holds again. ${warning}`)
      : note("An alert that rests on it alone is retracted in the next tables."),
  ];
  const question = { title: "Withdraw this decision?", content, yes: "Withdraw", no: "Keep it", unasked };
  if ((warning || !quietly) && !(await dialog(question))) return false;
  await api("review/undo", { review_id: decision.review_id, reviewer: await signature() });
  savedHere.delete(photo.submission_id);
  say(`${quietly ? "Undone" : "Withdrawn"}: ${nameOf(decision)}.`);
  return true;
}
