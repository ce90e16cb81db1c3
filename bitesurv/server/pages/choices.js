// Shows the buttons for the labels that fit the photo, and keeps the others one step away.
import { $, element } from "./dom.js";

const SKIN_KEYS = { ant: "a", bed_bug: "b", chigger: "c", flea: "f", mosquito: "m", spider: "p", tick: "t", no_bite: "n", other_skin: "r" };
const OTHER_SUBJECT = { insect: ["skin", "It shows skin"], skin: ["insect", "It shows an insect"] };

/** Holds the server's labels and names, once `addChoices` has them. */
export const choices = {};

/** Adds a button, with its key, for each label. `handlerFor` gives the handler that saves a decision. */
export function addChoices(given, handlerFor) {
  Object.assign(choices, given);
  for (const [subject, names] of Object.entries(given.labels)) {
    for (const [index, [label, name]] of Object.entries(names).entries()) {
      const key = subject === "skin" ? SKIN_KEYS[label] : "123456789"[index];
      const button = element("button", { onclick: handlerFor({ action: "label", subject, label }) }, name.replace(/(?<!Other) mosquito$/, ""));
      if (key) {
        button.prepend(element("kbd", {}, key.toUpperCase()));
        button.dataset.key = key;
      }
      $(subject).append(button);
    }
  }
}

/** Shows one subject's labels. The keys of the hidden ones do nothing. */
export function showChoicesFor(subject) {
  const [other, offer] = OTHER_SUBJECT[subject];
  [$(subject).hidden, $(other).hidden] = [false, true];
  $("other-subject").lastChild.textContent = offer;
  $("other-subject").onclick = ({ currentTarget }) => {
    currentTarget.blur();
    showChoicesFor(other);
  };
}
