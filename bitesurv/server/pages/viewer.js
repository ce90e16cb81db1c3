// Shows the photo under review, its close-up and heat map, and the report's other photos.
import { picture } from "./api.js";
import { boxOn } from "./box.js";
import { $, element } from "./dom.js";

const showBox = boxOn($("photo"));
let shown = { others: [], urls: [] };

/**
 * Fetches a picture into the images, and resolves to whether it is shown. It is dropped if the
 * reviewer has moved on to another photo meanwhile.
 */
async function loadPicture(view, path, ...images) {
  for (const image of images) image.removeAttribute("src");
  const blob = await picture(path);
  if (!blob || view !== shown) return false;
  const url = URL.createObjectURL(blob);
  view.urls.push(url);
  for (const image of images) image.src = url;
  return true;
}

/**
 * Shows an item's photo, and starts to load its heat map and other photos. Resolves once the photo
 * can be seen, to whether the store still has it.
 */
export async function showPhotos(item) {
  shown.urls.forEach(URL.revokeObjectURL);
  const view = (shown = { item, others: [], urls: [] });
  zoom(false);
  compare(null);
  $("sharp").hidden = $("others").hidden = $("next-other").hidden = $("heat-toggle").hidden = true;
  $("thumbs").replaceChildren();
  showHeatMap(false);
  showBox(null);
  // Both pictures are awaited, so that no key decides before the insect can be seen well.
  const [found, sharp] = await Promise.all([
    loadPicture(view, item.sha256, $("photo"), $("heat-base")),
    item.box && loadPicture(view, `${item.sha256}/close-up?${new URLSearchParams(item.box)}`, $("close-up")),
  ]);
  $("sharp").hidden = !sharp;
  $("photo").hidden = !found;
  showBox(item.box);
  if (!found) $("caption").textContent = "The store has no picture of this submission.";
  item.others.forEach((other) => addOther(view, other));
  if (found && item.subject) addHeatMap(view, item);
  return found;
}

/** Loads the heat map for the model's best guess, and then offers the button that shows it. */
async function addHeatMap(view, { sha256, subject, guesses }) {
  const path = `${sha256}/heat-map?${new URLSearchParams({ subject, label: guesses[0].label })}`;
  if (await loadPicture(view, path, $("heat"), $("heat-small")).catch(() => false)) $("heat-toggle").hidden = false;
}

/** Adds a thumbnail of another photo of the report. A duplicate's original is opened at once. */
async function addOther(view, { sha256, kept }) {
  const image = element("img", { alt: kept ? "The kept photo" : "Another photo" });
  if (!(await loadPicture(view, sha256, image).catch(() => false))) return;
  const other = { image, button: element("button", { className: "thumb" }, image) };
  other.button.onclick = () => compare(other === view.beside ? null : other);
  view.others.push(other);
  $("thumbs").append(element("li", {}, other.button));
  $("others").hidden = $("next-other").hidden = false;
  if (kept) compare(other);
}

/** Shows another photo beside the one under review, or hides it if none is given. */
function compare(other) {
  shown.beside = other;
  $("beside").hidden = !other;
  for (const each of shown.others) each.button.ariaPressed = each === other;
  if (other) [$("other").src, $("other-caption").textContent] = [other.image.src, other.image.alt];
}

/** Shows or hides the heat map. Without an argument, it toggles. */
function showHeatMap(on = $("heat").hidden) {
  $("heat").hidden = !on;
  $("heat-toggle").ariaPressed = on;
  $("caption").textContent = on ? `Brighter parts speak for: ${shown.item.guesses[0].name}` : "";
}

/** Zooms the pictures in or out. Without an argument, it toggles. */
function zoom(on) {
  $("zoom").ariaPressed = $("pictures").classList.toggle("zoomed", on);
}

$("heat-toggle").onclick = () => showHeatMap();
$("zoom").onclick = $("pictures").onclick = () => zoom();
$("next-other").onclick = () => compare(shown.others[shown.others.indexOf(shown.beside) + 1]);
for (const figure of $("pictures").children) {
  figure.onpointermove = ({ clientX, clientY }) => {
    const { left, top } = figure.getBoundingClientRect();
    figure.style.setProperty("--focus", `${clientX - left}px ${clientY - top}px`);
  };
}
