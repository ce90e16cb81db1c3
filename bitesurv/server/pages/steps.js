// Makes the review page do one thing at a time, and offers to repeat what failed.
import { $ } from "./dom.js";

/** Shows a message in the page's status line. */
export function say(text, className = "") {
  Object.assign($("message"), { textContent: text, className });
}

export const isBusy = () => document.body.ariaBusy === "true";

/**
 * Wraps an action as an event handler that shows its failure and offers a retry. Events are ignored
 * while an action runs, since a key pressed then would decide a photo that nobody has seen yet.
 */
export function step(action) {
  return async function run(event) {
    event?.preventDefault();
    if (event && isBusy()) return;
    document.body.ariaBusy = true;
    // The focus is dropped, or Enter would press the last button again.
    if (!document.activeElement.closest("dialog")) document.activeElement.blur();
    if (!$("retry").hidden) say("");
    $("retry").hidden = true;
    try {
      await action();
    } catch (error) {
      say(error.message, "error");
      Object.assign($("retry"), { hidden: false, onclick: run });
    }
    document.body.ariaBusy = false;
  };
}

/** Shows the view with this id, and hides the others. */
export function showOnly(view) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== view;
  $("skip").disabled = view !== "desk";
}

/** Shows a notice in place of a photo or list, with a button for `action` if `button` names one. */
export function showNotice(headline, text, button, action) {
  $("notice-headline").textContent = headline;
  $("notice-text").textContent = text;
  Object.assign($("notice-action"), { hidden: !button, onclick: step(action) });
  $("notice-action").lastChild.textContent = button;
  showOnly("notice");
}

/**
 * Runs a function that fills the page. If it fails, only it is offered for a retry, and not the
 * decision before it.
 */
export async function load(view) {
  try {
    await view();
  } catch (error) {
    showNotice("This could not be loaded", error.message, "Try again", () => load(view));
  }
}
