// Handles keyboard shortcuts: a key presses the visible button that has it as `data-key`.
import { isBusy } from "./steps.js";

addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target.closest(event.key === "Enter" ? "input, button, a" : "input[type=search]")) return;
  // Some keyboards, such as the French, type digits only with Shift.
  const key = event.code.match(/^Digit(\d)$/)?.[1] ?? event.key.toLowerCase();
  const buttons = [...document.querySelectorAll(`[data-key="${CSS.escape(key)}"]`)];
  const button = buttons.find((each) => each.offsetParent || (isBusy() && "evenWhileBusy" in each.dataset));
  if (!button) return;
  event.preventDefault();
  button.click();
});
