// Lets the reviewer choose a name from the table of taxa, and completes what they type.
import { dialog, note } from "./dialogs.js";
import { element } from "./dom.js";
import { forecast } from "./saving.js";

const SUGGESTED = 6;
const STAGES = ["adult", "nymph", "larva", "pupa", "egg"];

/** Splits text into words, in lower case and without accents. */
const wordsOf = (text) => text.normalize("NFD").toLowerCase().replace(/\p{M}/gu, "").match(/\p{L}+/gu) ?? [];

/**
 * Returns the taxa that match what was typed, by their own name or another. Each typed word must
 * start a word of the name, so that "ae alb" finds Aedes albopictus.
 */
function completions({ species, other_names }, typed) {
  const starts = wordsOf(typed);
  const fits = (name) => starts.length && starts.every((start) => wordsOf(name).some((word) => word.startsWith(start)));
  const byName = species.filter(fits).map((taxon) => ({ taxon }));
  const byOther = species.filter((taxon) => !fits(taxon)).map((taxon) => ({ taxon, also: other_names[taxon].find(fits) }));
  return [...byName, ...byOther.filter(({ also }) => also)];
}

/**
 * Returns a list that suggests names as the input is typed in. Arrows, Tab or a click choose one.
 */
function completionList(input, choices) {
  const options = element("ul", { id: "completions", role: "listbox", ariaLabel: "Names in the table of taxa" });
  input.setAttribute("aria-controls", options.id);
  let at = -1;

  function choose(index) {
    at = index;
    [...options.children].forEach((option, each) => { option.ariaSelected = each === at; });
    input.value = options.children[at].firstChild.textContent;
    input.setAttribute("aria-activedescendant", options.children[at].id);
    input.focus();
  }

  input.oninput = () => {
    at = -1;
    input.removeAttribute("aria-activedescendant");
    options.replaceChildren(...completions(choices, input.value).slice(0, SUGGESTED).map(({ taxon, also }, index) => element(
      "li", { id: `completion-${index}`, role: "option", onclick: () => choose(index) },
      element("i", {}, taxon), element("span", { className: "note" }, also ?? ""),
    )));
    input.ariaExpanded = options.children.length > 0;
  };
  input.onkeydown = (event) => {
    const { length } = options.children;
    const completes = event.key === "Tab" && !event.shiftKey && at < 0;
    const move = completes ? 1 : { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move || !length) return;
    event.preventDefault();
    choose(Math.min(Math.max(at + move, 0), length - 1));
  };
  return options;
}

/**
 * Asks for a species and life stage. Resolves to a decision that the server has checked, or to null
 * if the dialog is cancelled.
 */
export function askSpecies(item, choices) {
  const input = element("input", { required: true, pattern: ".*\\S.*", maxLength: 200, role: "combobox", autocomplete: "off", spellcheck: false });
  const stage = element("select", {}, element("option", { value: "" }, "as reported"), ...STAGES.map((name) => element("option", {}, name)));
  return dialog({
    content: [
      element("label", {}, "Species or genus", input),
      completionList(input, choices),
      element("label", { className: "inline" }, "Life stage", stage),
      note("Type the start of a name, such as “ae alb”, and choose from the list."),
    ],
    className: "species",
    yes: "Save",
    no: "Cancel",
    async accept() {
      const decision = { action: "label", species: input.value, life_stage: stage.value || null };
      return { ...decision, expected: await forecast(item, decision) };
    },
  });
}
