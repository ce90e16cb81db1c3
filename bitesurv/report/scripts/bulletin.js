// Writes the headline and the bulletin for the chosen period.

const [SHOWN_ON_SCREEN, SHOWN_ON_PAPER, NAMED_IN_HEADLINE] = [5, 8, 3];
const CHANGES = { up: "▲", new: "●", lost: "?", down: "▼" };
const MISSING_COUNTS = { gap: "–", held_back: _("held back"), not_covered: _("not covered") };

const distinct = (items) => [...new Set(items)];
const regionsIn = (rows) => distinct(rows.map(({ region }) => region));

/** Returns a row for each region and disease with a score at either position, the highest first. */
function comparedLevels(position, before) {
  const rows = ALL_DISEASES.flatMap((disease) => {
    const table = tables[`risk${disease}`];
    const regions = [position, before].flatMap((at) => standings(disease)[at]?.scored ?? []);
    return distinct(regions).map((region) => {
      const [level, was] = [position, before].map((at) => levelAt(disease, region, at)).map((x) => (SCORED_LEVELS.includes(x) ? x : null));
      const value = (column) => cell(table, column, findRow(table, region, position));
      const caution = data.cautions[value("caution")];
      return { disease, region, level, was, caution, score: value("score"), place: value("place") || Infinity, circulates: value("circulates") };
    });
  });
  // Scores are rounded, so a tie goes to the region that is higher in its ranking.
  return rows.sort((a, b) => b.score - a.score || a.place - b.place || a.region - b.region);
}

/** Groups the rows by a key, in their order. */
function grouped(rows, key) {
  const groups = new Map();
  for (const row of rows) groups.get(key(row))?.push(row) ?? groups.set(key(row), [row]);
  return [...groups.values()];
}

/** Keeps one row for each region and vector: that of a disease which circulates, or else the first. */
const oneDiseaseAVector = (rows) =>
  grouped(rows, (row) => [row.region, data.diseases[row.disease].vector].join())
    .map((group) => group.sort((a, b) => b.circulates - a.circulates || a.disease - b.disease)[0]);

/** Returns how a level changed, or null if there is no news. A first score has not risen. */
function kindOfChange({ level, was }) {
  if (level === was) return null;
  if (!level) return "lost";
  if (!was) return level === "high" ? "new" : null;
  return SCORED_LEVELS.indexOf(level) > SCORED_LEVELS.indexOf(was) ? "up" : "down";
}

/** Returns what the bulletin is made of for one position on the slider. */
function bulletinAt(position) {
  const before = ALL_POSITIONS.findLast((at) => at < position && ["insects", "traps"].some((feed) => data.periods[at].feeds.includes(feed)));
  const levels = comparedLevels(position, before);
  const order = (row) => 4 * ![row.level, row.was].includes("high") + Object.keys(CHANGES).indexOf(kindOfChange(row));
  const findings = data.findings.map(([subject, region, at, isOpen]) => ({ ...data.subjects[subject], region, at, isOpen }));
  const isPresent = position >= data.current;
  const isDue = ({ at, isOpen }) => (isPresent ? isOpen : at !== null && at <= position && at > position - data.window);
  return {
    position,
    before,
    isPresent,
    scored: regionsIn(levels.filter(({ level }) => level)),
    fallen: regionsIn(levels.filter(({ caution }) => caution === "all_reports_fell")),
    high: oneDiseaseAVector(levels.filter(({ level }) => level === "high")),
    changes: grouped(levels.filter(kindOfChange), ({ region, level, was }) => [region, level, was].join())
      .sort(([a], [b]) => order(a) - order(b)),
    alerts: findings.filter((row) => row.kind !== "first_record" && isDue(row)),
    firsts: findings.filter(({ kind, at }) => kind === "first_record" && (isPresent || (at !== null && at <= position))),
  };
}

/** Returns the one sentence that says how things stand. */
function headline({ high, scored, fallen }) {
  if (!scored.length) return _("No region has a score, which does not mean that the risk is low.");
  const country = `, ${byId("area").textContent}`;
  const places = regionsIn(high).map((region) => data.names[region].replace(country, ""));
  const values = { vector: listed(distinct(high.map(({ disease }) => data.diseases[disease].vector)), "disjunction"), places: listed(places) };
  let state = ngettext("Exposure is not high in the %(count)s region with a score", "Exposure is high in none of the %(count)s regions with a score", scored.length);
  if (places.length > NAMED_IN_HEADLINE) {
    state = _("Exposure to %(vector)s is high in %(high)s of %(count)s regions with a score, most of all in %(place)s", {
      ...values, high: number(places.length), count: number(scored.length), place: places[0],
    });
  } else if (places.length) state = _("Exposure to %(vector)s is high in %(places)s", values);
  if (fallen.length && !places.length) return _("%(state)s, but all reports are down in places, so fewer people may be reporting.", { state });
  const mayBeCampaign = high.length > 0 && high.every(({ caution }) => caution === "all_reports_rose");
  return mayBeCampaign ? _("%(state)s, but all reports are up there, so this may be a campaign.", { state }) : `${state}.`;
}

/** Returns a button that opens a region, with any other choices in `names`. */
function regionLink(region, names = {}) {
  if (region === null) return html("strong", {}, _("A small area"));
  const given = Object.entries({ region, layer: "exposure", ...names }).filter(([, value]) => value !== null && value !== undefined);
  return html("button", { class: "link", ...Object.fromEntries(given.map(([name, value]) => [`data-${name}`, value])) }, data.names[region]);
}

const item = (mark, link, ...text) => html("li", {}, mark, html("div", {}, link, " ", html("p", {}, ...text)));
const answer = (text) => html("p", { class: "answer" }, text);
const cautionTag = (caution) => caution && html("span", { class: "tag" }, CAUTION_TAGS[caution]);

/** Returns a sentence for each caution among the rows, which says what their tags mean. */
const cautionNotes = (rows) =>
  distinct(rows.map(({ caution }) => caution)).filter(Boolean).map((caution) => note(cautionTag(caution), " ", data.warnings[caution]));

/** Lists the first few rows, and folds the rest away. On paper there is no fold, but there may be a `limit`. */
function listing(rows, draw, limit = Infinity) {
  const shown = state.printing ? limit : SHOWN_ON_SCREEN;
  const list = html("ul", {}, rows.slice(0, shown).map(draw));
  if (rows.length <= shown) return [list];
  if (state.printing) return [list, note(_("Only the first %(shown)s of %(all)s are listed.", { shown, all: number(rows.length) }))];
  const rest = html("details", {}, html("summary", {}, _("%(count)s more", { count: number(rows.length - shown) })));
  // The rest may be hundreds, so they are drawn only when asked for.
  rest.addEventListener("toggle", () => rest.append(html("ul", {}, rows.slice(shown).map(draw))), { once: true });
  return [list, rest];
}

function highPart({ high, scored, position }) {
  const draw = ({ disease, region }) => {
    const [risk, { id, name, vector }] = [riskAt(disease, region, position), data.diseases[disease]];
    const figures = { vector, score: number(risk.score, 2), low: number(risk.low, 2), high: number(risk.high, 2) };
    return item(swatch("high"), regionLink(region, { disease: id }),
      capitalised(_("%(vector)s, score %(score)s (%(low)s to %(high)s)", figures)),
      risk.circulates && [". ", html("strong", {}, capitalised(_("%(disease)s circulates here", { disease: name })))],
      " ", cautionTag(risk.caution));
  };
  const count = { high: number(regionsIn(high).length) };
  return [
    html("h2", {}, _("Where exposure is high")),
    answer(scored.length
      ? ngettext("%(high)s of %(count)s scored region", "%(high)s of %(count)s scored regions", scored.length, count)
      : _("No region has a score")),
    ...listing(high, draw),
    ...cautionNotes(high),
  ];
}

function changesTitle(position, before) {
  if (before === undefined) return _("What changed");
  if (before < position - 1) return _("What changed, against: %(period)s", { period: periodWords(before) });
  return data.unit === "week" ? _("What changed since the week before") : _("What changed since the month before");
}

function changesPart({ changes, scored, position, before }) {
  const draw = (rows) => {
    const [{ region, disease, level, was }, change] = [rows[0], kindOfChange(rows[0])];
    const values = { before: LEVEL_WORDS[was], now: LEVEL_WORDS[level] };
    const [now, then] = [position, before].map((at) => factorOf(riskAt(disease, region, at), "temperature"));
    const said = { new: _("high, with no score before"), lost: _("was %(before)s, and now has no score", values) };
    return item(
      html("span", { class: `arrow ${change}`, "aria-hidden": true }, CHANGES[change]),
      regionLink(region, { disease: data.diseases[disease].id }),
      `${capitalised(listed(distinct(rows.map((row) => data.diseases[row.disease].vector))))}: `,
      said[change] ?? _("from %(before)s to %(now)s", values),
      change === "down" && now !== null && now < Math.min(1, then ?? 1) && ` (${_("temperature limits transmission")})`,
      " ", cautionTag(rows.find(({ caution }) => caution)?.caution));
  };
  const count = (kind) => regionsIn(changes.flat().filter((row) => kindOfChange(row) === kind)).length;
  const summary = [
    _("%(up)s up, %(down)s down", { up: number(count("up")), down: number(count("down")) }),
    count("new") && _("%(count)s newly scored", { count: number(count("new")) }),
    count("lost") && _("%(count)s no longer scored", { count: number(count("lost")) }),
  ];
  const nothing = scored.length && before !== undefined ? _("No level changed") : _("Nothing to compare");
  return [
    html("h2", {}, changesTitle(position, before)),
    answer(changes.length ? summary.filter(Boolean).join(", ") : nothing),
    ...listing(changes, draw, SHOWN_ON_PAPER),
    ...cautionNotes(changes.flat()),
  ];
}

/** Returns the link of an alert or a first detection. It opens the period in which that began. */
const findingLink = ({ region, taxon, disease, at }) =>
  regionLink(region, { disease, period: data.periods[at]?.name, layer: data.species.includes(taxon) ? taxon : "exposure" });

const openAlerts = (count) => ngettext("%(count)s open alert", "%(count)s open alerts", count);

function alertsPart({ alerts, isPresent, position }) {
  const draw = (row) => {
    const values = { vector: row.vector, disease: row.diseaseName };
    const said = {
      introduced: _("%(vector)s introduced", values),
      confirmed: _("%(vector)s newly confirmed", values),
      unusual_count: _("Unusually many reports of %(vector)s", values),
      high_risk: _("High exposure to %(vector)s", values),
      local_cases: _("locally acquired %(disease)s", values),
    };
    return item(html("span", { class: `flag ${row.kind}`, "aria-hidden": true }, "!"), findingLink(row),
      capitalised(said[row.kind]), row.at !== null && ` (${_("since %(day)s", { day: periodStart(row.at) })})`);
  };
  const later = alerts.filter(({ at }) => at !== null && at > position);
  const begun = ngettext("%(count)s began in %(span)s", "%(count)s began in %(span)s", alerts.length, { span: span(data.window) });
  return [
    html("h2", {}, _("Alerts")),
    answer(isPresent ? (alerts.length ? openAlerts(alerts.length) : _("No open alerts")) : begun),
    ...listing(alerts.filter((row) => !later.includes(row)), draw),
    ...(later.length ? [html("h3", {}, _("Newer than this bulletin")), ...listing(later, draw)] : []),
  ];
}

function countsPart({ position, disease }) {
  const season = seasonSoFar({ disease, position }, null);
  const positions = [0, 1, data.year].map((back) => position + data.lead - back);
  const rows = data.totals.map(({ name, counts }) => [name, positions.map((at) => counts[at])])
    .filter(([, counts]) => counts.some((count) => count > 0 || count === "held_back"));
  const heads = data.unit === "week" ? [_("This week"), _("Week before")] : [_("This month"), _("Month before")];
  const table = html("table", {},
    html("thead", {}, html("tr", {}, html("td", {}), [...heads, _("Year before")].map((text) => html("th", { scope: "col" }, text)))),
    html("tbody", {}, rows.map(([name, counts]) => tableRow(name, ...counts.map((count) => MISSING_COUNTS[count] ?? number(count))))));
  const hasGap = rows.some(([, counts]) => counts.includes("gap"));
  return [
    html("h2", {}, _("Reports in all regions")),
    rows.length ? table : answer(_("None to show")),
    hasGap && note(_("A dash means that reports are missing, not zero.")),
    season && html("p", { class: "season-so-far" }, season),
    totalsNote(),
  ];
}

function firstDetectionsPart({ firsts, isPresent }) {
  const draw = (row) => item(swatch("introduced"), findingLink(row), capitalised(row.vector), row.at !== null && ` (${periodWords(row.at)})`);
  return [
    html("h2", {}, _("First detections")),
    answer(firsts.length ? ngettext("%(count)s confirmed", "%(count)s confirmed", firsts.length) : _("None to show")),
    ...listing(firsts, draw, SHOWN_ON_PAPER),
    isPresent && data.toReview > 0 && note(ngettext(
      "%(count)s possible first detection waits for an expert's review.",
      "%(count)s possible first detections wait for an expert's review.", data.toReview)),
  ];
}

function advicePart({ alerts, high, changes, scored, fallen, isPresent }) {
  const has = (kind) => alerts.some((row) => row.kind === kind);
  const hasLost = changes.some(([row]) => kindOfChange(row) === "lost");
  const advice = [
    has("local_cases") && _("Look for the vector around where people were infected."),
    has("introduced") && _("Survey where a species was introduced, to see whether it is breeding."),
    (high.length > 0 || has("high_risk")) && _("Where exposure is high, check the photos, then consider traps or an inspection."),
    has("unusual_count") && _("Check the photos behind an unusual count, and whether a campaign explains it."),
    fallen.length > 0 && _("Where all reports are down, check with traps before you ease control."),
    (hasLost || !scored.length) && _("A region without a score is not known to be safe. Ask for reports there, or set traps."),
    isPresent && data.toReview > 0 && _("Have an expert review the possible first detections."),
    isPresent && data.isStale && _("Find out why the data have stopped coming."),
  ].filter(Boolean);
  if (!advice.length) advice.push(_("Nothing here calls for action. Keep asking people to report."));
  return [html("h2", {}, _("What to do")), html("ol", {}, advice.map((text) => html("li", {}, text)))];
}

const BULLETIN_PARTS = {
  high: highPart, alerts: alertsPart, changes: changesPart, counts: countsPart, "first-detections": firstDetectionsPart, advice: advicePart,
};

/** Fills the header and the bulletin for the chosen period. */
function renderBulletin({ position, disease }) {
  const bulletin = { ...bulletinAt(position), disease };
  for (const [id, part] of Object.entries(BULLETIN_PARTS)) fill(id, part(bulletin));
  fill("headline", [headline(bulletin)]);
  fill("dateline", [periodName(position)]);
  const hasCases = bulletin.alerts.some(({ kind }) => kind === "local_cases");
  const alerts = openAlerts(bulletin.alerts.length);
  showIf("to-alerts", bulletin.isPresent && bulletin.alerts.length && (hasCases ? _("%(alerts)s, with local cases", { alerts }) : alerts));
  const periods = { newest: periodWords(data.newest), shown: periodWords(position) };
  showIf("just-begun", position === data.current && data.newest > position &&
    capitalised(_("%(newest)s has only begun, and has too few reports so far. This page is about %(shown)s.", periods)));
}
