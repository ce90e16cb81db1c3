// What both pages share. Text from the server only ever becomes text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows the text, or hides the element where there is none. */
export function fill(id, text) {
  Object.assign($(id), { textContent: text ?? "", hidden: !text });
}

export function showGuesses(list, guesses) {
  list.replaceChildren(...guesses.map(({ name, probability }) => {
    const bar = element("span", { className: "bar" });
    bar.style.setProperty("--share", `${100 * probability}%`);
    const percent = probability > 0.99 ? ">99" : probability < 0.01 ? "<1" : Math.round(100 * probability);
    return element("li", {}, element("span", {}, name), bar, element("span", {}, `${percent}%`));
  }));
}

export function ask(question, note, field) {
  const input = element("input", { required: true, maxLength: 200, ...field });
  let answer = field?.value ?? ""; // what Escape leaves
  const onsubmit = () => { answer = input.value.trim(); };
  const dialog = element("dialog", {}, element("form", { method: "dialog", onsubmit },
    element("label", {}, question, input),
    element("p", { className: "note" }, note),
    element("button", { className: "primary" }, "Continue")));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(answer);
  }));
}

let tokenPrompt = null;

/** The token is no cookie, so a browser never sends it on another site's behalf. */
export async function request(path, options = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(path, { ...options, headers }).catch(() => {
      throw new Error("The server can't be reached.");
    });
    if (response.status !== 401) return response;
    const note = token ? "That token was not accepted." : "Whoever started the server has it.";
    tokenPrompt ??= ask("This server's token", note, { type: "password", pattern: "[ -~]+" });
    sessionStorage.setItem("token", await tokenPrompt);
    tokenPrompt = null;
  }
}

export async function checked(response) {
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `The server answered ${response.status}.`);
}

export async function api(path, body) {
  const posted = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await checked(await request(path, body && posted))).json();
}
