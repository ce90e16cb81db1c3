// Starts the page, keeps the reader's choices, and redraws the page when they change.

/**
 * Returns the choices with which the page opens: the region and disease with the highest score in
 * the period that the report is about. Without scores, it picks a region with recent reports.
 */
function openingState() {
  const position = data.current;
  const tops = data.diseases.map((unused, disease) => {
    const [table, [region]] = [tables[`risk${disease}`], standings(disease)[position].highest];
    return { disease, region, score: region === undefined ? -1 : cell(table, "score", findRow(table, region, position)) };
  });
  const top = tops.reduce((best, next) => (next.score > best.score ? next : best));
  const isScoreless = !data.feeds.includes("insects") && !data.feeds.includes("traps");
  const layer = (isScoreless && TALLIES[0]?.[0]) || "exposure";
  const region = top.region ?? busiestLately(tables[layer] ?? tables.counts) ?? tables.risk0.region[0] ?? null;
  return { layer, disease: top.disease, position, region, zoomed: false };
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
  Object.assign(state, openingState(), choicesInAddress());
  moveMap(state);
  render();
}

/** Applies a change to the reader's choices, and redraws. With `stay`, the map keeps its view. */
function choose(change, { stay = false } = {}) {
  Object.assign(state, change);
  if (!stay && "zoomed" in change) moveMap(state);
  render();
  remember(state);
}

/** Redraws the controls, the map, the panel and the charts for the reader's choices. */
function render() {
  const [layer, disease] = [LAYERS[state.layer], data.diseases[state.disease]];
  const period = periodName(state.position);
  const widths = { panel: byId("panel").clientWidth, season: byId("season").clientWidth };
  const frame = (id) => ({ width: Math.max(widths[id], 280), position: state.position, choose });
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
  byId("legend").replaceChildren(legend(layer.legend));
  paintMap(state);
  renderRegion(layer, frame("panel"));

  const keys = [["vector", capitalised(disease.counted)], ["rest", _("All others")]];
  const season = { ...frame("season"), height: 250, feed: "insects", label: _("Insect reports"), keys };
  byId("season").replaceChildren(...countChart(seasonTotals(state.disease), season));
  byId("ranking-note").textContent = `${capitalised(disease.vector)}, ${period}`;
  byId("ranking").replaceChildren(...ranking(standings(state.disease)[state.position]));
}

/** Fills the panel beside the map, and the details under it, for the chosen region. */
function renderRegion(layer, frame) {
  if (state.region === null) {
    byId("panel").replaceChildren(note(_("No region has reports to show.")));
    return byId("detail").replaceChildren();
  }
  const [name, id] = [data.names[state.region], data.regions[state.region]];
  const { beside, below } = layer.panel(state, frame);
  byId("panel").replaceChildren(
    html("h2", {}, name, name !== id && [" ", html("code", {}, id)]),
    html("p", { class: "verdict" }, swatch(layer.colour(state, state.region)), layer.verdict(state)),
    ...beside,
  );
  byId("detail").replaceChildren(...below.filter((parts) => parts.length).map((parts) => html("div", {}, parts)));
}

/** Returns the table of the regions with the highest scores, or a note if none has a score. */
function ranking({ scored, highest }) {
  if (!scored) return [note(_("No region has enough reports."))];
  const head = [_("Region"), _("Score"), _("Interval"), _("Reports")].map((text) => html("th", { scope: "col" }, text));
  const rows = highest.map((region) => {
    const risk = riskAt(state.disease, region, state.position);
    return tableRow(
      [swatch(risk.level), html("button", { class: "link", "data-region": region, "data-layer": "exposure" }, data.names[region])],
      number(risk.score, 2),
      interval(risk),
      risk.fromTraps ? _("traps") : number(pooledReports(region, state.position)),
    );
  });
  const table = html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, rows));
  const listed = { shown: number(rows.length), all: number(scored) };
  return scored > rows.length ? [table, note(_("Only the first %(shown)s of %(all)s are listed.", listed))] : [table];
}

/** Handles a click on a region's name in the bulletin or the ranking, by opening that region. */
function followLink(event) {
  const link = event.target.closest("button[data-region]");
  if (!link) return;
  const { region, ...names } = link.dataset;
  const otherwise = link.closest(".briefing") && { position: data.current };
  choose({ ...otherwise, ...choicesNamed(names), region: Number(region), zoomed: true });
  byId("panel").focus({ preventScroll: true });
  byId("panel").scrollIntoView({ block: "nearest" });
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
  document.addEventListener("click", followLink);
  addEventListener("resize", render);
  addEventListener("popstate", followAddress);
  listenToMap(state, choose);
  followAddress();
}

// Folded lists are opened for printing, since nothing can be unfolded on paper.
for (const [event, open] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => document.querySelectorAll("details").forEach((list) => (list.open = open)));
}

const daysOld = (Date.now() - new Date(data.built)) / 86_400_000;
if (daysOld > data.staleAfterDays) byId("outdated")?.removeAttribute("hidden");
setUpMap(state);
if (data.periods.length) start();
else showAll();
document.body.dataset.ready = true;
