// Defines the layers that the map can show. Each gives a region's colour, a one-line verdict on the
// region, and the panel with its details.

/** Returns a sentence that says why no region has a score for a disease. */
function whyNoScores(disease, position) {
  if (isUncovered(disease, position)) return notCovered(disease);
  const lacksSpecies = data.regions.some((unused, region) => riskAt(disease, region, position).withheld === "no_species");
  return lacksSpecies ? whyUnscored({ withheld: "no_species" }, {}) : _("No region has enough reports.");
}

const exposureLayer = {
  name: _("Exposure"),
  isTimed: true,
  meaning: _("Exposure score from 0 to 1: how much people meet the vector. It is no forecast of cases."),
  legend: [
    ["high", _("High, from %(score)s", { score: number(data.high, 2) })],
    ["moderate", _("Moderate, from %(score)s", { score: number(data.moderate, 2) })],
    ["low", LEVEL_NAMES.low],
    ["no_score", _("Reports, but no score")],
    ["no_data", LEVEL_NAMES.no_data],
  ],
  title: ({ disease, position }) =>
    _("Exposure to %(vector)s, %(period)s", { vector: data.diseases[disease].vector, period: periodWords(position) }),
  note({ disease, position }) {
    const { scored, circulating } = standings(disease)[position];
    const values = { disease: data.diseases[disease].name, some: number(circulating) };
    const said = [
      !scored.length && whyNoScores(disease, position),
      isGap("insects", position) && _("No insect reports came for this period. They are missing, not zero."),
      isGap("traps", position) && _("There are no trap results for this period."),
      circulating
        ? ngettext(
          "%(disease)s is known to circulate in %(some)s of %(count)s scored region.",
          "%(disease)s is known to circulate in %(some)s of %(count)s scored regions.", scored.length, values)
        : scored.length && _("The map shows the vector only. Nothing on file says that %(disease)s circulates in a scored region.", values),
    ];
    return said.filter(Boolean).map(capitalised).join(" ");
  },
  colour: ({ disease, position }, region) => levelAt(disease, region, position),
  verdict: ({ disease, region, position }) => riskVerdict(riskAt(disease, region, position), data.diseases[disease]),
  panel: riskPanel,
};

/** Returns the layer that colours regions by their number of bites or of breeding sites. */
function tallyLayer(kind, name) {
  const count = (region, position, periods) => released(tables[kind], ["reports"], region, position, periods);
  const isMissing = (position) => range(Math.max(0, position - data.window + 1), position).every((at) => isGap(kind, at));
  const shades = [["many", 30], ["several", 10], ["few", 1]];
  const between = (first, last) => _("%(first)s to %(last)s", { first, last });
  const [none, hidden] = [_("None"), _("None, or too few to show")];
  return {
    name,
    isTimed: true,
    meaning: _("Reports in %(span)s", { span: span(data.window) }),
    legend: [["many", _("%(count)s or more", { count: 30 })], ["several", between(10, 29)], ["few", between(1, 9)], ["no_data", data.trueCounts.includes(0) ? hidden : none]],
    title: ({ position }) =>
      _("%(things)s over %(span)s, %(period)s", { things: name, span: span(data.window), period: periodWords(position) }),
    note: ({ position }) =>
      isMissing(position)
        ? _("No such reports came for these periods. They are missing, not zero.")
        : `${_("As people reported them. They enter no score, and more reporters make more reports.")} ${totalsNote()?.textContent ?? ""}`,
    colour: ({ position }, region) => shades.find(([, least]) => count(region, position) >= least)?.[0] ?? "no_data",
    verdict({ region, position }) {
      const reports = count(region, position);
      if (isMissing(position)) return [_("No data")];
      if (!reports) return [data.trueCounts[region] ? none : hidden];
      return [ngettext("%(count)s report in %(span)s", "%(count)s reports in %(span)s", reports, { span: span(data.window) })];
    },
    panel({ region }, frame) {
      const totals = ALL_POSITIONS.map((position) => count(region, position, 1)).map((all) => ({ all, vector: all }));
      const chart = countChart(totals, { ...frame, height: 200, feed: kind, label: name, keys: [["vector", name]] });
      return { beside: [batchNote(region), ...chart], below: [] };
    },
  };
}

const STATUS_NAMES = {
  established: _("Established"),
  present: _("Present"),
  introduced: _("Introduced"),
  absent: _("Absent"),
  unsurveyed: _("No data"),
};
const SOURCE_NOTES = {
  records: _("From records that an expert or a trap confirmed."),
  ranges: _("From the programme's table of ranges."),
  surveys: _("It was looked for, and not found."),
};

/** Returns the layer that colours regions by whether a species is established, present, new or absent. */
function distributionLayer(species, speciesNumber) {
  const value = (column, region, of = speciesNumber) => cell(tables.distribution, column, findRow(tables.distribution, region, of));
  const status = (region, of) => data.statuses[value("status", region, of)] ?? "unsurveyed";
  return {
    name: species,
    isTimed: false,
    meaning: _("Whether the species lives in a region"),
    legend: Object.entries(STATUS_NAMES),
    title: () => _("Distribution of %(species)s", { species }),
    note: () =>
      _("Today's status, in ECDC's colours. A small area shows its records once a trap or %(people)s people have found the species.", {
        people: number(data.minReporters),
      }),
    colour: (state, region) => status(region),
    verdict: ({ region }) => [STATUS_NAMES[status(region)]],
    panel: ({ region }) => ({
      beside: [
        note(SOURCE_NOTES[data.sources[value("source", region)]] ?? _("No record or survey can be shown. That is not absence.")),
        html("h3", {}, _("Watched species here")),
        html("table", {}, data.species.map((name, of) => tableRow([swatch(status(region, of)), name], STATUS_NAMES[status(region, of)]))),
      ],
      below: [],
    }),
  };
}

const TALLIES = [["bite", _("Bites")], ["breeding_site", _("Breeding sites")]].filter(([kind]) => data.feeds.includes(kind));
const LAYERS = Object.fromEntries([
  ["exposure", exposureLayer],
  ...TALLIES.map(([kind, name]) => [kind, tallyLayer(kind, name)]),
  ...data.species.map((species, index) => [species, distributionLayer(species, index)]),
]);
