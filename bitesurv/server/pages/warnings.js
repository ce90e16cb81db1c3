// Says whether a decision may raise an alert. It needs no request, so nobody types while waiting.
import { choices } from "./choices.js";

/** Holds this tab's last decision on each photo, which a list that was fetched earlier knows nothing of. */
export const savedHere = new Map();

/** Returns a warning if the decision names a watched taxon that is new to the photo's region. */
export function alertWarning(decision, { region, known_there = [] }) {
  const name = decision?.species ?? (choices.watched.includes(decision?.label) ? decision.label : decision?.taxon);
  const confirmed = [...savedHere.values()].filter((each) => each.region === region).flatMap(({ label, species, taxon }) => [label, species, taxon]);
  if (!region || !choices.watched.includes(name) || [...known_there, ...confirmed].includes(name)) return null;
  return `${name[0].toUpperCase()}${name.slice(1)} may be new to ${region}, so this may raise an alert.`;
}
