// Saves a decision once, and only after its reviewer has seen which decisions it replaces and whether
// it may raise an alert.
import { api, randomId } from "./api.js";
import { bullets, dialog, note } from "./dialogs.js";
import { claim, signature } from "./reviewer.js";
import { alertWarning, savedHere } from "./warnings.js";
import { decisionInWords } from "./words.js";

/** Saves a decision. Resolves to what was recorded, or to null if the reviewer thought better of it. */
export async function save(item, decision) {
  // A decision that is sent again keeps its id, so the server saves it once.
  const ids = (item.unanswered ??= new Map());
  const key = JSON.stringify(decision);
  if (!ids.has(key)) {
    const warning = alertWarning(decision, item);
    if (warning && warning !== item.warned && !(await agreesToRaise(warning))) return null;
    ids.set(key, randomId());
  }
  const { taxon, ...named } = decision;
  const body = {
    ...named, species: named.species ?? taxon, submission_id: item.submission_id, review_id: ids.get(key),
    audit: item.kind === "audit", ruling: item.disputes.length > 0, reviewer: await signature(),
  };
  const recorded = await send(item, body);
  if (recorded && recorded.action !== "keep") savedHere.set(item.submission_id, { ...recorded, region: item.region });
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

const agreesToRaise = (warning) => dialog({
  title: "This decision may raise an alert",
  content: [bullets([warning]), note("The next run would send it. Until then, withdrawing the decision stops it.")],
  yes: "Save it",
  no: "Go back",
});

const agreesToReplace = (item, decisions) => dialog({
  title: "This report was decided meanwhile",
  content: [bullets(decisions.map((each) => decisionInWords(each, item))), note("The newest decision holds. If the two differ, they are listed under Disagreements.")],
  yes: "Save mine",
  unasked: true,
  no: "Go back",
});
