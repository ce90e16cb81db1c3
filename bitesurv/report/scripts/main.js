// Starts the page, keeps the reader's choices, and redraws the page when they change.

/**
 * Returns the choices with which the page opens: the region and disease with the highest score in
 * the period that the report is about. Without scores, it picks a region with cases or recent reports.
 * Any choices that are `given` stand.
 */
function openingState(given) {
  const position = given.position ?? data.current;
  const urgency = ({ disease, region }) => {
    const hasFinds = region !== null && pathogenFacts({ disease, region, position }).length > 0;
    return riskAt(disease, region, position).score ?? (hasFinds ? -1 : -2 - isUncovered(disease, position));
  };
  const candidates = ("disease" in given ? [given.disease] : ALL_DISEASES).map((disease) => ({
    disease,
    region: given.region ?? standings(disease)[position].highest[0] ?? tables[`finds${disease}`].region[0] ?? null,
  }));
  const top = candidates.reduce((best, next) => (urgency(next) > urgency(best) ? next : best));
  const isScoreless = !data.feeds.includes("insects") && !data.feeds.includes("traps");
  const layer = (isScoreless && TALLIES[0]?.[0]) || "exposure";
  const region = top.region ?? busiestLately(tables[layer] ?? tables.counts) ?? tables.risk0.region[0] ?? tables.listed.region[0] ?? null;
  return { layer, disease: top.disease, position, region, ...given };
}

/** Returns the region with the most reports in the last period that has any. */
function busiestLately({ region, position, reports }) {
  let best = 0;
  for (let row = 1; row < region.length; row++) {
    if ((position[row] - position[best] || reports[row] - reports[best]) > 0) best = row;
  }
  return region[best];
}

const state = {};

/** Shows the choices that the page's address names, and the opening ones for the rest. */
function followAddress() {
  Object.assign(state, openingState(choicesInAddress()));
  moveMap(state);
  render();
}

/** Applies a change to the reader's choices, and redraws. With `stay`, the map keeps its view. */
function choose(change, { stay = false } = {}) {
  Object.assign(state, { unknown: [] }, change);
  if (!stay && "zoomed" in change) moveMap(state);
  render();
  remember(state);
}

/** Redraws the controls, the map, the panel and the charts for the reader's choices. */
function render() {
  const [layer, disease] = [LAYERS[state.layer], data.diseases[state.disease]];
  const period = periodName(state.position);
  const widths = { panel: Math.min(byId("panel").clientWidth, 380), season: byId("season").clientWidth };
  const frame = (id) => ({ width: Math.max(widths[id], 280), position: state.position, choose });
  const unknown = listed(state.unknown.map((name) => `“${name}”`));
  showIf("link-note", unknown && _("The link names %(names)s, which this page does not have.", { names: unknown }));
  byId("layer").value = state.layer;
  byId("disease").selectedIndex = state.disease;
  byId("region").value = state.region;
  byId("period").value = state.position;
  byId("period").disabled = !layer.isTimed;
  byId("period").setAttribute("aria-valuetext", period);
  byId("period-name").textContent = period;
  byId("whole-map").hidden = !state.zoomed;
  byId("map-title").textContent = layer.title(state);
  byId("map-note").textContent = layer.note(state);
  byId("legend").replaceChildren(legend(layer.meaning, layer.legend));
  paintMap(state);
  renderBulletin(state);
  renderRegion(layer, frame("panel"));

  const keys = [["vector", capitalised(disease.counted)], ["rest", _("All others")]];
  const season = { ...frame("season"), height: 200, feed: "insects", label: _("Insect reports"), keys };
  fill("season", [...countChart(seasonTotals(state.disease), season), totalsNote()]);
  fill("ranking-title", [_("Highest scores for %(vector)s", { vector: disease.vector })]);
  fill("ranking", ranking(state));
}

/** Fills the panel beside the map, and the details under it, for the chosen region. */
function renderRegion(layer, frame) {
  if (state.region === null) {
    fill("panel", [note(data.regions.length ? _("Choose a region on the map, or from the list.") : _("No region has reports to show."))]);
    return fill("detail", []);
  }
  const { beside, below } = layer.panel(state, frame);
  const wasUnfolded = byId("arithmetic")?.open;
  fill("panel", [
    html("h2", { title: data.regions[state.region] }, data.names[state.region]),
    html("p", { class: "verdict" }, swatch(layer.colour(state, state.region)), layer.verdict(state)),
    ...beside,
  ]);
  fill("detail", below.filter(Boolean).map((parts) => html("div", {}, parts)));
  if (wasUnfolded) byId("arithmetic")?.setAttribute("open", "");
}

/** Returns the table of the regions with the highest scores, or a note if none has a score. */
function ranking({ disease, position }) {
  const { scored, highest } = standings(disease)[position];
  if (!scored.length) return [note(whyNoScores(disease, position))];
  const heads = [_("Region"), _("Score"), _("95%% interval"), _("Insect reports in %(span)s", { span: span(data.window) })];
  const risks = highest.map((region) => ({ region, ...riskAt(disease, region, position) }));
  const isBatched = ({ region, fromTraps }) => !data.trueCounts[region] && !fromTraps;
  const rows = risks.map((risk) => tableRow(
    [swatch(risk.level), regionLink(risk.region), " ", cautionTag(risk.caution)],
    number(risk.score, 2),
    interval(risk),
    risk.fromTraps ? _("traps") : number(pooledReports(risk.region, position)) + (isBatched(risk) ? "*" : ""),
  ));
  const counts = { shown: number(rows.length), all: number(scored.length) };
  return [
    html("table", {}, html("thead", {}, html("tr", {}, heads.map((text) => html("th", { scope: "col" }, text)))), html("tbody", {}, rows)),
    scored.length > rows.length && note(_("Only the first %(shown)s of %(all)s are listed.", counts)),
    risks.some(isBatched) && note("* ", totalsNote().textContent),
    ...cautionNotes(risks),
  ];
}

/** Handles a click on a region's name in the bulletin or the ranking, by opening that region. */
function followLink(event) {
  const link = event.target.closest("button[data-region]");
  if (!link) return;
  const { region, ...names } = link.dataset;
  choose({ ...choicesNamed(names), region: Number(region), zoomed: true });
  showPanel();
}

function showPanel() {
  byId("panel").focus({ preventScroll: true });
  byId("panel").scrollIntoView({ block: "nearest" });
}

/** Lays the page out for paper, or again for the screen. On paper the region follows the bulletin. */
function setPrinting(printing) {
  state.printing = printing;
  renderBulletin(state);
  sizeMapFor(state);
  // The bulletin's map shows the whole area, as its lists do.
  moveMap({ ...state, zoomed: state.zoomed && !printing });
  if (printing) byId("season-part").before(byId("panel"), byId("detail"));
  else {
    byId("beside-map").append(byId("panel"));
    byId("explorer").after(byId("detail"));
  }
  byId("arithmetic")?.toggleAttribute("open", printing);
}

/** Fills the drop-down lists of layers and of regions. */
function fillLists() {
  const option = (value, name) => html("option", { value }, name);
  const group = (label, options) => options.some(Boolean) && html("optgroup", { label }, options);
  const layers = (isTimed) => Object.entries(LAYERS).map(([id, layer]) => layer.isTimed === isTimed && option(id, layer.name));
  filled(byId("layer"), {}, [layers(true), group(_("Distribution"), layers(false))]);

  const withData = new Set();
  for (const table of Object.values(tables)) table.region.forEach((region) => withData.add(region));
  const regions = (has) => data.names.map((name, region) => withData.has(region) === has && option(region, name));
  filled(byId("region"), {}, [group(_("With data"), regions(true)), group(_("No data"), regions(false))]);
}

/** Connects the page's controls, and draws the page for the first time. */
function start() {
  const on = (id, event, act) => byId(id).addEventListener(event, ({ target }) => act(target));
  fillLists();
  on("layer", "change", (list) => choose({ layer: list.value }));
  on("disease", "change", (list) => choose({ disease: list.selectedIndex, layer: "exposure" }));
  on("region", "change", (list) => choose({ region: Number(list.value), zoomed: true }));
  on("whole-map", "click", () => choose({ zoomed: false }));
  // A drag of the slider adds one entry to the browser's history, however many periods it crosses.
  on("period", "input", (slider) => {
    state.position = slider.valueAsNumber;
    render();
  });
  on("period", "change", () => remember(state));
  on("download-csv", "click", downloadCsv);
  on("download-geojson", "click", () => downloadGeojson(state));
  on("to-alerts", "click", () => byId("alerts").scrollIntoView());
  document.addEventListener("click", followLink);
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  addEventListener("resize", render);
  addEventListener("popstate", followAddress);
  listenToMap(state, choose);
  followAddress();
  if (state.zoomed) showPanel();
}

setUpMap(_("Map. The list of regions gives the same choices."));
start();
