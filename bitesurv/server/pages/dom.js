// Helps to build the pages' elements. Text from the server only ever becomes text nodes.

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

/** Fills a list with the model's guesses, each with a bar and a percentage. */
export function showGuesses(list, guesses) {
  list.replaceChildren(...guesses.map(({ name, probability }) => {
    const bar = element("span", { className: "bar" });
    bar.style.setProperty("--share", `${100 * probability}%`);
    const percent = probability > 0.99 ? ">99" : probability < 0.01 ? "<1" : Math.round(100 * probability);
    return element("li", {}, element("span", {}, name), bar, element("span", {}, `${percent}%`));
  }));
}
