// Shows the photo under review, its close-up and heat map, and the report's other photos.
import { picture } from "./api.js";
import { boxOn } from "./box.js";
import { $, element } from "./dom.js";

const figures = [...$("pictures").children];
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

/** Says whether a close-up of the box would show more than the whole photo does. */
const isSmall = (box) => Boolean(box) && Math.min(box.xmax - box.xmin, box.ymax - box.ymin) < 0.7;

/**
 * Shows an item's photo, and starts to load its heat map and other photos. Resolves once the photo
 * can be seen, to whether the store still has it.
 */
export async function showPhotos(item) {
  shown.urls.forEach(URL.revokeObjectURL);
  const view = (shown = { item, others: [], urls: [] });
  zoom(figures, false);
  $("box-toggle").hidden = !item.box;
  compare(null);
  $("sharp").hidden = $("others").hidden = $("next-other").hidden = $("heat-toggle").hidden = true;
  $("thumbs").replaceChildren();
  showHeatMap(false);
  showBox(null);
  // These pictures are awaited, so that no key decides before what it is about can be seen.
  const [found, sharp] = await Promise.all([
    loadPicture(view, item.sha256, $("photo"), $("heat-base")),
    isSmall(item.box) && loadPicture(view, `${item.sha256}/close-up?${new URLSearchParams(item.box)}`, $("close-up")),
    ...item.others.filter(({ kept }) => kept).map((other) => addOther(view, other)),
  ]);
  $("sharp").hidden = !sharp;
  $("photo").hidden = !found;
  toggleBox(true);
  if (!found) $("caption").textContent = "The store has no picture of this submission.";
  item.others.filter(({ kept }) => !kept).forEach((other) => addOther(view, other));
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

/** Shows or hides the box, which can cover a leg. Without an argument, it toggles. */
function toggleBox(on = $("box-toggle").ariaPressed !== "true") {
  $("box-toggle").ariaPressed = on;
  showBox(on ? shown.item.box : null);
}

/** Zooms these pictures in or out. Without `on`, it zooms in unless any is zoomed already. */
function zoom(chosen, on = !chosen.some((figure) => figure.classList.contains("zoomed"))) {
  for (const figure of chosen) figure.classList.toggle("zoomed", on);
  $("zoom").ariaPressed = figures.some((figure) => figure.classList.contains("zoomed"));
}

/** Makes a picture zoom around the point of an event. */
function aim(figure, { clientX, clientY }) {
  const { left, top } = figure.getBoundingClientRect();
  figure.style.setProperty("--focus", `${clientX - left}px ${clientY - top}px`);
}

$("heat-toggle").onclick = () => showHeatMap();
$("box-toggle").onclick = () => toggleBox();
$("zoom").onclick = () => zoom(figures);
$("next-other").onclick = () => compare(shown.others[shown.others.indexOf(shown.beside) + 1]);
for (const figure of figures) {
  figure.onpointermove = (event) => aim(figure, event);
  figure.onclick = (event) => {
    aim(figure, event);
    zoom([figure]);
  };
}
