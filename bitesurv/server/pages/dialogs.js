// Shows dialogs, whose questions must be answered before the page goes on.
import { element } from "./dom.js";

/**
 * Shows a dialog. Resolves to what `accept` returns, or to null if the dialog is cancelled. If
 * `accept` fails, the dialog stays open with the reason. `yes` and `no` are the buttons' texts, and
 * without `no` there is no button to cancel. One that is `unasked` appears after a wait, perhaps while
 * someone is typing, so no key answers it until they have moved to a button.
 */
export function dialog({ title, content, yes, no, className = "", unasked = false, accept = () => true }) {
  const fault = element("p", { className: "error", role: "alert", hidden: true });
  const buttons = element("div", { className: "buttons" }, element("button", { className: "primary" }, yes));
  const form = element("form", {}, ...(title ? [element("h2", {}, title)] : []), ...content, fault, buttons);
  const box = element("dialog", { className, ariaLabel: title ?? null }, form);
  if (no) buttons.append(element("button", { type: "button", onclick: () => box.close() }, no));
  let answer = null;
  form.oninput = () => { fault.hidden = true; };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    form.ariaBusy = true;
    try {
      answer = await accept();
      box.close();
    } catch (error) {
      Object.assign(fault, { textContent: error.message, hidden: false });
    }
    form.ariaBusy = false;
  };
  // A key that is still held down would answer a question that nobody has read.
  box.onkeydown = (event) => { if (event.repeat && event.key === "Enter") event.preventDefault(); };
  document.body.append(box);
  box.showModal();
  if (unasked) Object.assign(box, { tabIndex: -1 }).focus();
  return new Promise((resolve) => box.addEventListener("close", () => {
    box.remove();
    resolve(answer);
  }));
}

export const note = (text) => element("p", { className: "note" }, text);
export const bullets = (lines) => element("ul", { className: "bullets" }, ...lines.map((line) => element("li", {}, line)));

/** Asks for one line of text. Resolves to the answer, or to null if the dialog is cancelled. */
export function ask(question, hint, field) {
  const input = element("input", { required: true, maxLength: 200, ...field });
  const content = [element("label", {}, question, input), note(hint)];
  const asked = dialog({ content, yes: "Continue", accept: () => input.value.trim() });
  input.select();
  return asked;
}
