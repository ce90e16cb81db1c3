// Lets the reviewer choose a name from the table of taxa, and completes what they type.
import { api } from "./api.js";
import { choices } from "./choices.js";
import { dialog, note } from "./dialogs.js";
import { element } from "./dom.js";

const SUGGESTED = 6;

/** Splits text into words, in lower case and without accents. */
const wordsOf = (text) => text.normalize("NFD").toLowerCase().replace(/\p{M}/gu, "").match(/\p{L}+/gu) ?? [];

/**
 * Returns the taxa that match what was typed, by their own name or another. Each typed word must
 * start a word of the name, so that "ae alb" finds Aedes albopictus. Scientific names come first, and
 * then other names that begin with what was typed, so that "tiger" finds the tiger mosquito.
 */
function completions(typed) {
  const starts = wordsOf(typed);
  const fits = (name) => starts.length && starts.every((start) => wordsOf(name).some((word) => word.startsWith(start)));
  const distance = (name) => 2 * !wordsOf(name)[0].startsWith(starts[0]) + !wordsOf(name).includes(starts[0]);
  const closestFirst = (a, b) => distance(a.also) - distance(b.also);
  const byOther = (choices.species ?? []).filter((taxon) => !fits(taxon))
    .flatMap((taxon) => choices.other_names[taxon].filter(fits).map((also) => ({ taxon, also })).sort(closestFirst).slice(0, 1));
  return [...(choices.species ?? []).filter(fits).map((taxon) => ({ taxon })), ...byOther.sort(closestFirst)];
}

/**
 * Returns a list that suggests names as the input is typed in. Arrows, Tab or a click choose one.
 */
function completionList(input, onChange) {
  const options = element("ul", { id: "completions", role: "listbox", ariaLabel: "Names in the table of taxa" });
  input.setAttribute("aria-controls", options.id);
  let at = -1;

  function choose(index) {
    at = index;
    [...options.children].forEach((option, each) => { option.ariaSelected = each === at; });
    input.value = options.children[at].firstChild.textContent;
    input.setAttribute("aria-activedescendant", options.children[at].id);
    input.focus();
    onChange();
  }

  input.oninput = () => {
    at = -1;
    input.removeAttribute("aria-activedescendant");
    options.replaceChildren(...completions(input.value).slice(0, SUGGESTED).map(({ taxon, also }, index) => element(
      "li", { id: `completion-${index}`, role: "option", onclick: () => choose(index) },
      element("i", {}, taxon), element("span", { className: "note" }, also ?? ""),
    )));
    input.ariaExpanded = options.children.length > 0;
    onChange();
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
 * if the dialog is cancelled. `shownPhoto` returns the photo that can be decided on now, if any.
 */
export function askSpecies(shownPhoto) {
  const input = element("input", { required: true, pattern: ".*\\S.*", maxLength: 200, role: "combobox", autocomplete: "off", spellcheck: false });
  const stage = element("select");

  /** Offers the stages of the taxon that fits best, or else of the model's guess. */
  function offerStages() {
    const [taxon, chosen] = [completions(input.value)[0]?.taxon ?? shownPhoto()?.guesses[0]?.label, stage.value];
    const stages = choices.life_stages?.[taxon] ?? [];
    stage.replaceChildren(element("option", { value: "" }, "as reported"), ...stages.map((name) => element("option", { selected: name === chosen }, name)));
  }

  offerStages();
  return dialog({
    content: [
      element("label", {}, "Species or genus", input),
      completionList(input, offerStages),
      element("label", { className: "inline" }, "Life stage", stage),
      note("Type the start of a name, such as “ae alb”, and choose from the list."),
    ],
    className: "species",
    yes: "Save",
    no: "Cancel",
    async accept() {
      const { submission_id } = shownPhoto() ?? {};
      if (!submission_id) throw new Error("Nothing was saved, since the photo was not shown yet. Look at it, and save again.");
      const named = await api("review/check", { submission_id, action: "label", species: input.value, life_stage: stage.value || null });
      return { action: "label", ...named };
    },
  });
}
