// Explains a score: each step from the counts to the level, and which factors decide the level.

const FACTOR_NAMES = {
  season: _("Season"),
  temperature: _("Temperature"),
  pathogen: _("Cases or infected pools"),
  circulation: _("Pathogen status"),
  population: _("Population"),
};

/** Multiplies the factors. One that is not known counts as 1. */
const product = (factors) => factors.reduce((all, factor) => all * (factor ?? 1), 1);

/** Returns the level of an exposure, which is the vector's figure multiplied by the factors. */
function levelOf(exposure) {
  const score = 1 - 4 ** -exposure;
  if (score >= data.high) return "high";
  return score >= data.moderate ? "moderate" : "low";
}

/** Returns each factor without which the level would be different, and what it would then be. */
function decidingFactors(risk) {
  // The page's figures are rounded, so the level worked out from them can differ from the real one.
  const retraced = levelOf(risk.vector * product(risk.factors));
  return data.factors
    .map((id, index) => ({
      id,
      factor: risk.factors[index],
      without: levelOf(risk.vector * product(risk.factors.filter((unused, other) => other !== index))),
    }))
    .filter(({ without }) => without !== risk.level && without !== retraced);
}

const isLimitedByTemperature = (risk) =>
  decidingFactors(risk).some(({ id, factor }) => id === "temperature" && factor < 1);

/** Returns paragraphs that say why the level is not what the counts alone suggest. */
function reasons(risk, share) {
  const said = decidingFactors(risk).map(({ id, factor, without }) => {
    const values = { factor: FACTOR_NAMES[id], level: LEVEL_WORDS[without] };
    return id === "temperature" && factor < 1
      ? _("Cold or heat limits transmission here, not the vectors' presence. Without that limit the level would be %(level)s.", values)
      : _("%(factor)s decides: without this factor the level would be %(level)s.", values);
  });
  const alone = levelOf(risk.vector);
  if (!said.length && alone !== risk.level && alone !== levelOf(risk.vector * product(risk.factors))) {
    said.push(_("The factors decide together: without them the level would be %(level)s.", { level: LEVEL_WORDS[alone] }));
  }
  if (risk.level === "low" && alone === "low" && share >= 0.5 && !risk.fromTraps) {
    said.push(
      _("Most reports are of this kind, but the score goes by how many count as vectors for the effort, not by their share."));
  }
  return said.map((text) => html("p", { class: "reason" }, text));
}

/** Returns one row of the table of steps: its name, how it is worked out, and its value. */
const step = (name, sum, value) => tableRow([name, " ", sum && html("small", {}, sum)], value);

/** Returns the steps that lead from a region's reports to the vector's figure. */
function reportSteps(risk, disease, raw) {
  const [steadied, effort, rate] = [number(risk.steadied, 2), number(risk.effort, 1), number(risk.rate, 3)];
  const usualEffort = number(Math.max(0, risk.effort / risk.turnout - data.addedEffort), 1);
  return [
    step(_("Reports of %(vector)s in %(span)s", { vector: disease.counted, span: span(data.window) }), null, number(raw)),
    step(_("Counted as vectors"), _("after species, the model's errors, and a cap on one person's reports"), number(risk.vectors, 1)),
    step(_("Steadied"), _("a small count leans toward the usual one"), steadied),
    step(
      _("Effort"),
      risk.turnout > 0 && _("(%(usual)s usual insect reports + %(added)s) × turnout %(turnout)s", {
        usual: usualEffort, added: plainNumber(data.addedEffort), turnout: number(risk.turnout, 2),
      }),
      effort),
    step(_("Rate"), `${steadied} ÷ ${effort}`, rate),
    step(
      _("On the scale"),
      [`½ × (${rate} ÷ ${plainNumber(data.highRate)})`, html("sup", {}, plainNumber(data.rateExponent))],
      number(risk.vector, 2)),
  ];
}

/** Returns the steps that lead from a region's trap catches to the vector's figure. */
function trapSteps(risk) {
  const caught = number((data.typicalCatch * risk.vector) / Math.max(1 - risk.vector, 1e-4), 1);
  return [
    step(_("Catch per trap night in %(span)s", { span: span(data.trapWindow) }), _("traps stand in for too few reports"), caught),
    step(_("On the scale"), `${caught} ÷ (${caught} + ${plainNumber(data.typicalCatch)})`, number(risk.vector, 2)),
  ];
}

/** Returns the section "Behind the score", with every step from the counts to the level. */
function behindTheScore(risk, disease, raw) {
  const factors = data.factors.map((id, index) => [FACTOR_NAMES[id], risk.factors[index]]);
  const known = factors.filter(([, value]) => value !== null);
  const lacking = factors.filter(([, value]) => value === null).map(([name]) => name.toLowerCase());
  const exposure = number(risk.vector * product(risk.factors), 2);
  const terms = [risk.vector, ...known.map(([, value]) => value)].map((value) => number(value, 2));
  const borders = { moderate: number(data.moderate, 2), high: number(data.high, 2) };
  return [
    html("h3", {}, _("Behind the score")),
    html("table", { class: "steps" },
      risk.fromTraps ? trapSteps(risk) : reportSteps(risk, disease, raw),
      known.map(([name, value]) => step(name, null, `× ${number(value, 2)}`)),
      step(_("With the factors"), terms.join(" × "), exposure),
      step(_("Score"), ["1 − 4", html("sup", {}, `−${exposure}`)], number(risk.score, 2)),
      step(_("Level"), _("moderate from %(moderate)s, high from %(high)s", borders), LEVEL_NAMES[risk.level])),
    note(_("Figures are rounded."), " ", lacking.length > 0 && _("Not known here: %(factors)s.", { factors: lacking.join(", ") })),
  ];
}
