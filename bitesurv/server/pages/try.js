// Runs the page for trying a photo: it sends the photo to the server, and shows the answer.
import { api, failure, request } from "./api.js";
import { boxOn, severalInsects } from "./box.js";
import { $, fill, showGuesses } from "./dom.js";
import { shrunk } from "./shrink.js";

const STATUSES = { classified: "Likely", uncertain: "Not sure", rejected: "No answer" };
const showBox = boxOn($("preview"));
let latest = null;

/**
 * Resolves to whether the file is a WebP with EXIF. Chromium does not turn such a photo as its EXIF
 * says, so a box drawn for the upright photo could miss.
 */
async function mayShowSideways(file) {
  const header = new Uint8Array(await file.slice(0, 21).arrayBuffer().catch(() => []));
  return String.fromCharCode(...header.slice(8, 16)) === "WEBPVP8X" && Boolean(header[20] & 0x08);
}

/** Resolves to the file, or to a smaller copy if it is over the server's limit on uploads. */
async function withinLimit(file) {
  const { max_upload_bytes: limit } = await api("health");
  const small = file.size > limit ? await shrunk(file, limit) : file;
  if (small) return small;
  const megabytes = (bytes) => `${Number((bytes / 2 ** 20).toFixed(1))} MB`;
  const advice = "Crop it to the insect or bite, or save it as a JPEG, and choose it again.";
  throw Object.assign(new Error(`This file is over ${megabytes(limit)}, and your browser can't make it smaller. ${advice}`), { status: 413 });
}

/** Sends a photo to the server, and resolves to its classification. */
async function answerTo(file) {
  const body = new FormData();
  body.append("image", await withinLimit(file), "photo");
  const response = await request("classify", { method: "POST", body });
  const answer = await response.json().catch(() => ({}));
  if (!answer.status) throw failure(response, answer);
  if (await mayShowSideways(file)) answer.box = null;
  return answer;
}

/** Shows a chosen photo and then its answer, unless another photo is chosen meanwhile. */
async function classify(file) {
  if (!file) return;
  latest = file;
  showBox(null);
  URL.revokeObjectURL($("preview").src);
  $("preview").src = URL.createObjectURL(file);
  $("invitation").textContent = "Choose another photo";
  $("tips").hidden = $("answer").hidden = $("error").hidden = $("retry").hidden = true;
  fill("progress", "Looking…");
  const outcome = await answerTo(file).catch((error) => error);
  // The preview must be decoded first, since its height moves the answer on the page.
  await $("preview").decode().catch(() => {});
  if (file !== latest) return;
  fill("progress", null);
  if (outcome instanceof Error) {
    fill("error", outcome.message);
    $("retry").hidden = outcome.status === 413;
  } else {
    showAnswer(outcome);
  }
  $("outcome").scrollIntoView({ block: "nearest" });
}

function showAnswer(answer) {
  const { name } = answer;
  // A guess about skin could pass for a diagnosis, so it is not shown at all.
  const isVague = answer.status === "uncertain" && answer.subject === "skin";
  const headlines = { classified: name, uncertain: isVague ? "We can't tell what this is" : `Best guess: ${name}`, rejected: "This photo can't be used" };
  $("status").className = `tag ${answer.status}`;
  fill("status", STATUSES[answer.status]);
  fill("headline", headlines[answer.status]);
  fill("detail", answer.detail && `${answer.detail[0].toUpperCase()}${answer.detail.slice(1)}.`);
  fill("several", severalInsects(answer));
  showBox(answer.box);
  fill("topic", isVague ? "For any mark on the skin" : answer.status === "uncertain" ? "If that is right" : "Good to know");
  for (const field of ["species", "advice", "information", "disclaimer"]) fill(field, answer[field]);
  showGuesses($("guesses"), isVague ? [] : answer.top_three);
  $("guesses").hidden = isVague || !name;
  $("about").hidden = !name;
  $("answer").hidden = false;
}

// Most browsers can't show a HEIC, which the server reads all the same.
$("preview").onload = $("preview").onerror = ({ type }) => { $("picture").hidden = type === "error"; };
$("file").onchange = ({ target }) => {
  classify(target.files[0]);
  target.value = "";
};
$("retry").onclick = () => classify(latest);
addEventListener("paste", (event) => classify(event.clipboardData.files[0]));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") classify(event.dataTransfer.files[0]);
  });
}
$("review-link").hidden = !(await api("health").catch(() => ({}))).review;
