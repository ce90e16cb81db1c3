// Says in a few plain sentences why a region has its level, or why it has none.

const COLD_BELOW = 25; // Every vector transmits best near this temperature, in °C.
const NOTABLE_FACTOR = 1.1;

const factorOf = (risk, id) => risk.factors[data.factors.indexOf(id)];

/** Returns the level that a region would have without these factors, or null if it is the same. */
function levelWithout(risk, ...ids) {
  const levelWith = (factors) => levelOf(scoreOf(risk.vector * product(factors)));
  const level = levelWith(risk.factors.filter((unused, index) => !ids.includes(data.factors[index])));
  // The page's figures are rounded, so the level worked out from them can differ from the real one.
  return [risk.level, levelWith(risk.factors)].includes(level) ? null : level;
}

const isLimitedByTemperature = (risk) => factorOf(risk, "temperature") < 1 && levelWithout(risk, "temperature") !== null;

/** Ends a sentence about some factors, and says so if they decide the level. */
function withEffect(fact, risk, ...ids) {
  const level = risk.score === null ? null : levelWithout(risk, ...ids);
  return capitalised(level ? _("%(fact)s; without that, the level would be %(level)s.", { fact, level: LEVEL_WORDS[level] }) : `${fact}.`);
}

/** Returns the sentences on the counts, the weather and the pathogen that lead to a level. */
function whyThisLevel(risk, state, raw) {
  const [season, population] = [factorOf(risk, "season"), factorOf(risk, "population")];
  const isSeasonal = Math.abs(Math.log(season)) >= Math.log(NOTABLE_FACTOR);
  const seasonFact = season > 1
    ? _("the vector is usually common in the coming weeks, which raises the score")
    : _("the vector is usually scarce in the coming weeks, which lowers the score");
  const people = population > 1 ? _("the region's large population raises the score") : _("the region's small population lowers the score");
  return [
    countSentence(risk, data.diseases[state.disease], raw),
    risk.celsius !== null && withEffect(temperatureFact(risk), risk, "temperature"),
    ((isSeasonal && risk.celsius === null) || levelWithout(risk, "season")) && withEffect(seasonFact, risk, "season"),
    levelWithout(risk, "population") && withEffect(people, risk, "population"),
    pathogenSentence(risk, state),
  ].filter(Boolean);
}

/** Returns the sentence that gives the count behind a score, and what it is compared with. */
function countSentence(risk, disease, raw) {
  if (risk.fromTraps) {
    const values = { caught: number(catchPerNight(risk), 1), vector: disease.vector, span: span(data.trapWindow) };
    return _("Reports give no score here, but traps caught %(caught)s %(vector)s a night over %(span)s.", values);
  }
  let reports = ngettext("%(count)s report of %(vector)s in %(span)s", "%(count)s reports of %(vector)s in %(span)s", raw, {
    vector: disease.counted, span: span(data.window),
  });
  if (Math.round(risk.vectors) !== raw) reports = _("%(reports)s, counted as %(count)s vectors", { reports, count: number(risk.vectors) });
  return risk.turnout === 1
    ? _("People sent %(reports)s, where the region averages %(average)s insect reports of all kinds.", {
      reports, average: number(risk.effort - data.addedEffort),
    })
    : _("People sent %(reports)s, with %(times)s times their usual effort.", { reports, times: number(risk.turnout, 2) });
}

function temperatureFact(risk) {
  const degrees = { degrees: number(risk.celsius) };
  const values = {
    temperature: risk.fromNormals
      ? _("the normal temperature for these weeks, %(degrees)s °C,", degrees)
      : _("the mean temperature of %(degrees)s °C", degrees),
  };
  if (factorOf(risk, "temperature") >= 1) return _("%(temperature)s favours transmission", values);
  return risk.celsius < COLD_BELOW
    ? _("%(temperature)s is cold enough to hold transmission back", values)
    : _("%(temperature)s is hot enough to hold transmission back", values);
}

/** Returns what is on file about a disease's pathogen in a region, as a list of phrases. */
function pathogenFacts({ disease, region, position }) {
  const { name } = data.diseases[disease];
  const [local, other, pools] = ["local_cases", "other_cases", "positive_pools"]
    .map((column) => latestFinds(disease, region, position, column));
  const dated = (found, what) =>
    _("%(what)s in %(year)s (latest: %(period)s)", { what, year: String(found.year), period: periodWords(found.position) });
  const isCounted = data.trueCounts[region];
  const values = { disease: name };
  return [
    local && dated(local, isCounted
      ? ngettext("%(count)s locally acquired case of %(disease)s", "%(count)s locally acquired cases of %(disease)s", local.count, values)
      : _("locally acquired %(disease)s", values)),
    other && dated(other, isCounted
      ? ngettext("%(count)s case of %(disease)s of unknown origin", "%(count)s cases of %(disease)s of unknown origin", other.count, values)
      : _("%(disease)s of unknown origin", values)),
    pools && dated(pools,
      ngettext("%(count)s pool positive for %(disease)s", "%(count)s pools positive for %(disease)s", pools.count, values)),
  ].filter(Boolean);
}

/** Returns 1 where the user's table says that a disease circulates, 0 where it is absent, or null. */
const listedStatus = ({ region, disease }) => cell(tables.listed, "circulates", findRow(tables.listed, region, disease));

/** Returns the sentence on a disease's cases, pools or listed status, or null if nothing is on file. */
function knownPathogen(risk, state) {
  const values = { disease: data.diseases[state.disease].name };
  const facts = pathogenFacts(state);
  const said = [
    facts.length > 0 && _("the region has had %(facts)s", { facts: listed(facts) }),
    (listedStatus(state) || (risk.circulates && !facts.length)) && _("%(disease)s circulates here", values),
  ].filter(Boolean);
  return said.length ? withEffect(listed(said), risk, "pathogen", "circulation") : null;
}

function pathogenSentence(risk, state) {
  const values = { disease: data.diseases[state.disease].name };
  const unknown = listedStatus(state) === 0 ? _("%(disease)s is listed as absent here", values) : _("nothing on file says that %(disease)s circulates here", values);
  return knownPathogen(risk, state) ?? withEffect(unknown, risk, "circulation");
}

const notCovered = (disease) => _("No source of these reports covers %(vector)s.", { vector: data.diseases[disease].vector });

/** Returns a sentence that says why a region has no score. */
function whyUnscored(risk, { disease, region, position }) {
  if (risk.withheld === "no_species") return _("Too many reports name no species, and only some species carry this disease.");
  if (risk.withheld === "wide_interval") return _("The reports suggest a low score, but are too few to rule out a high one.");
  if (isUncovered(disease, position)) return notCovered(disease);
  if (risk.level === "too_few_reports") {
    return _("A score needs %(reports)s identified insects from %(people)s people, or %(reports)s trap nights.", {
      reports: number(data.minReports), people: number(data.minReporters),
    });
  }
  if (isGap("insects", position)) return _("Insect reports are missing for this period.");
  if (pooledReports(region, position)) return notCovered(disease);
  return data.trueCounts[region]
    ? _("No insect reports came from here in %(span)s.", { span: span(data.window) })
    : _("There are no insect reports from here, or too few to show.");
}
