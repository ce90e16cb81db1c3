// Saves a decision once, and only after its reviewer has seen which decisions it replaces and which
// alerts it raises.
import { api, randomId } from "./api.js";
import { bullets, dialog, note } from "./dialogs.js";
import { claim, signature } from "./reviewer.js";
import { decisionInWords } from "./words.js";

/** Resolves to the alerts that the decision would raise. Fails if its names are refused. */
export async function forecast({ submission_id }, decision) {
  return (await api("review/forecast", { submission_id, ...decision })).alerts;
}

/**
 * Saves a decision. Resolves to what was recorded, or to null if the reviewer thought better of it.
 * `expected` is the decision's forecast, if that has been asked for already.
 */
export async function save(item, { expected, ...decision }) {
  // Only the alerts that were on show when the key was pressed count as seen.
  const { announced } = item;
  const reviewer = await signature();
  // A decision that is sent again keeps its id, so the server saves it once.
  const ids = (item.unanswered ??= new Map());
  const key = JSON.stringify(decision);
  if (!ids.has(key)) {
    const alerts = (await expected) ?? (await forecast(item, decision));
    if (alerts.some((alert) => !announced.includes(alert)) && !(await agreesToRaise(alerts))) return null;
    ids.set(key, randomId());
  }
  const body = { ...decision, submission_id: item.submission_id, audit: item.kind === "audit", review_id: ids.get(key), reviewer };
  const recorded = await send(item, body);
  ids.clear();
  return recorded;
}

/**
 * Posts a decision. If the report was decided meanwhile, it asks the reviewer whether to save
 * anyway, and resolves to null if not.
 */
async function send(item, body) {
  const seen = item.decisions.map(({ review_id }) => review_id);
  try {
    return await api("review/decisions", { ...body, seen });
  } catch (error) {
    if (error.status !== 409) throw error;
  }
  const { decisions } = await claim(item);
  const unseen = decisions.filter(({ review_id }) => !seen.includes(review_id));
  if (unseen.length && !(await agreesToReplace(item, unseen))) return null;
  item.decisions = decisions;
  return send(item, body);
}

const agreesToRaise = (alerts) => dialog({
  title: "This decision will raise an alert",
  content: [bullets(alerts), note("The next run sends it. Until then, withdrawing the decision stops it.")],
  yes: "Save it",
  no: "Go back",
});

const agreesToReplace = (item, decisions) => dialog({
  title: "This report was decided meanwhile",
  content: [bullets(decisions.map((each) => decisionInWords(each, item))), note("The newest decision holds. If the two differ, they are listed under Disagreements.")],
  yes: "Save mine",
  no: "Go back",
});
