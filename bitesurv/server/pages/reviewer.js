// Keeps track of who is reviewing in this tab, and which report they have open.
import { api, randomId } from "./api.js";
import { ask } from "./dialogs.js";
import { $ } from "./dom.js";

// This tab's id is not kept in sessionStorage, which a duplicated tab would inherit.
const desk = randomId();

/**
 * Returns the reviewer's name in this tab, or null. The last name given in this browser is only
 * offered as a suggestion.
 */
export const ownName = () => sessionStorage.getItem("reviewer");

export async function askName() {
  const value = ownName() ?? localStorage.getItem("reviewer") ?? "";
  const name = await ask("Your name", "It is stored with each decision that you make in this tab.", { value, pattern: ".*\\S.*" });
  if (name) for (const storage of [sessionStorage, localStorage]) storage.setItem("reviewer", name);
  $("reviewer").textContent = ownName() ?? "Give your name";
}

/** Resolves to the name to save with a decision. Asks for it if need be, and fails without one. */
export async function signature() {
  if (!ownName()) await askName();
  if (!ownName()) throw new Error("Nothing was saved: a decision needs your name.");
  return ownName();
}

/** Claims a photo's report for this tab. Resolves to who else has it open, and to its decisions. */
export const claim = ({ submission_id }) => api("review/claim", { desk, reviewer: ownName(), submission_id });

/** Releases this tab's claim. If the request is lost, the claim runs out by itself. */
export const letGo = () => api("review/claim", { desk }, { keepalive: true }).catch(() => {});

$("reviewer").textContent = ownName() ?? "Give your name";
addEventListener("pagehide", letGo);
