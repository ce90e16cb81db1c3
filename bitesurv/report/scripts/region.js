// Builds the chosen region's panel for a disease: its level, its charts, its mix of taxa and its
// trap results.

/** Returns the line that gives a region's level in words, with its score and interval. */
function riskVerdict(risk, disease) {
  if (risk.score === null) return [LEVEL_NAMES[risk.level]];
  const verdict = isLimitedByTemperature(risk)
    ? _("%(level)s: temperature limits transmission", { level: LEVEL_NAMES[risk.level] })
    : capitalised(_("%(level)s exposure to %(vector)s", { level: LEVEL_WORDS[risk.level], vector: disease.vector }));
  return [verdict, " ", html("small", {}, `${number(risk.score, 2)} (${interval(risk)})`)];
}

/** Returns the region's details. `beside` goes next to the map, and each part of `below` under it. */
function riskPanel(state, frame) {
  const { region, position } = state;
  const disease = data.diseases[state.disease];
  const risks = ALL_POSITIONS.map((index) => riskAt(state.disease, region, index));
  const risk = risks[position];
  const scored = risk.score !== null;
  const ofVector = (index, periods) => released(tables.counts, ofTaxa(disease.taxa), region, index, periods);
  const [raw, reports] = [ofVector(position), pooledReports(region, position)];
  const traps = trapCounts(state.disease, region, position);
  const isCounted = risks.some(({ vectors }) => vectors !== null);
  const feed = isCounted || !data.feeds.includes("traps") ? "insects" : "traps";
  const sentences = scored
    ? whyThisLevel(risk, state, raw)
    : [whyUnscored(risk, state), _("The risk may be high or low."), knownPathogen(risk, state)];
  const otherPathogens = ALL_DISEASES.filter((other) => other !== state.disease)
    .map((other) => knownPathogen({ score: null }, { ...state, disease: other }));
  const beside = [
    html("p", { class: "reason" }, sentences.filter(Boolean).join(" ")),
    risk.caution && html("p", { class: "caution" }, data.warnings[risk.caution]),
    otherPathogens.some(Boolean) && html("p", { class: "pathogens" }, otherPathogens.filter(Boolean).join(" ")),
    reports > 0 && batchNote(region),
  ];
  const place = { place: data.names[region], vector: disease.counted };
  const [scoreTitle, countTitle] = [_("The score in %(place)s", place), _("Reports of %(vector)s in %(place)s", place)];
  const scores = risks.some(({ score }) => score !== null) && [
    html("h3", {}, scoreTitle),
    ...scoreChart(risks, { ...frame, feed, label: scoreTitle }),
    scored && arithmetic(risk, disease, raw),
  ];
  const [outlook, season] = [outlookFor(state), seasonSoFar(state, region)];
  const counts = isCounted && [
    html("h3", {}, countTitle),
    ...yearChart(risks, (index) => ofVector(index, 1), outlook.coming, { ...frame, feed, label: countTitle }),
    outlook.sentence && html("p", { class: "outlook" }, outlook.sentence),
    note(_("Lines are means over %(span)s of those counted as vectors. They follow reports, not mosquitoes or ticks.", {
      span: span(data.window),
    })),
    batchNote(region),
  ];
  const evidence = [
    ...(reports && risk.level !== "no_data" ? speciesMix(state, reports) : []),
    ...(risk.vectors !== null ? [...comparison(risk), batchNote(region)] : []),
    ...(season ? [html("h3", {}, _("The season so far")), html("p", { class: "season-so-far" }, season), batchNote(region)] : []),
    ...(traps ? trapSummary(traps, disease, position) : []),
  ];
  return { beside, below: [scores, counts, evidence.length > 0 && evidence] };
}

/** Returns a heading and a table that split the window's insect reports by taxon. */
function speciesMix({ disease, region, position }, reports) {
  const pooled = (columns) => released(tables.counts, columns, region, position);
  const rows = [
    ...data.taxa.map(({ id, name }) => [name, pooled(ofTaxa([id])), data.diseases[disease].taxa.includes(id)]),
    [_("Uncertain"), reports - pooled(ofTaxa(data.taxa.map(({ id }) => id))), false],
  ].filter(([, count, isVector]) => count || isVector);
  const bar = (count, isVector) =>
    html("span", { class: isVector ? "bar vector" : "bar", style: `width: ${(100 * count) / reports}%` });
  return [
    html("h3", {},
      ngettext("%(count)s insect report in %(span)s", "%(count)s insect reports in %(span)s", reports, { span: span(data.window) })),
    html("table", { class: "mix" }, rows.map(([name, count, isVector]) => tableRow(name, number(count), bar(count, isVector)))),
    note(_("Identified by an expert: %(count)s.", { count: number(pooled(["confirmed"])) })),
  ];
}

/**
 * Returns a heading and a table that compare the window's vectors with last year's and the usual.
 */
function comparison(risk) {
  const rows = [[_("This year"), risk.vectors], [_("Year before"), risk.lastYear], [_("Usual"), risk.usual]];
  return [
    html("h3", {}, _("Counted as vectors in %(span)s", { span: span(data.window) })),
    html("table", { class: "comparison" },
      rows.map(([name, count]) => tableRow(name, count === null ? _("not known") : number(count, 1)))),
  ];
}

/** Returns a heading and a note on what the region's traps caught in the period. */
function trapSummary(traps, disease, position) {
  const caught = { caught: number(traps.vectors), vector: disease.vector };
  const positive = { positive: number(traps.positive_pools) };
  return [
    html("h3", {}, _("Traps, %(period)s", { period: periodWords(position) })),
    note(
      ngettext("%(caught)s %(vector)s in %(count)s trap night.", "%(caught)s %(vector)s in %(count)s trap nights.", traps.nights, caught),
      " ",
      traps.pools > 0 &&
        ngettext("Positive: %(positive)s of %(count)s pool.", "Positive: %(positive)s of %(count)s pools.", traps.pools, positive)),
  ];
}
