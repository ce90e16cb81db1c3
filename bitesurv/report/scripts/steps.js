// Works a score out step by step. Each step uses the rounded figures that are shown above it, so
// that a reader with a calculator gets the same.

const FACTOR_NAMES = {
  season: _("Season"),
  temperature: _("Temperature"),
  pathogen: _("Cases or infected pools"),
  circulation: _("Pathogen status"),
  population: _("Population"),
};

/** Multiplies the factors. One that is not known counts as 1. */
const product = (factors) => factors.reduce((all, factor) => all * (factor ?? 1), 1);
const rounded = (value, digits) => Number(value.toFixed(digits));

/** Returns the score of an exposure, which is the vector's figure multiplied by the factors. */
const scoreOf = (exposure) => 1 - 4 ** -exposure;

function levelOf(score) {
  if (score >= data.high) return "high";
  return score >= data.moderate ? "moderate" : "low";
}

/** Returns one row of the table of steps: what it is, how it is worked out, and its value. */
const step = (name, sum, value) => tableRow([name, " ", sum && html("small", {}, sum)], value);

/** Returns the steps that lead from a region's reports to the vector's figure, and that figure. */
function reportSteps(risk, disease, raw) {
  const shift = rounded(risk.steadied - risk.vectors, 2);
  const [count, effort] = [number(risk.steadied, 2), number(risk.effort, 2)];
  const rate = rounded(risk.rate, 3);
  const figure = rounded((rate / data.highRate) ** data.rateExponent / 2, 3);
  const rows = [
    step(_("Reports of %(vector)s in %(span)s", { vector: disease.counted, span: span(data.window) }), null, number(raw)),
    step(_("Counted as vectors, allowing for species, the model's errors and keen reporters"), null, number(risk.vectors, 1)),
    shift !== 0 && step(
      _("Moved a little toward the region's usual count, since chance plays a part"),
      `${number(risk.vectors, 1)} ${shift < 0 ? "−" : "+"} ${number(Math.abs(shift), 2)}`,
      count),
    risk.turnout === 1
      ? step(
        _("Effort: the region's average number of insect reports, and a few more"),
        `${number(risk.effort - data.addedEffort, 2)} + ${plainNumber(data.addedEffort)}`,
        effort)
      : step(_("Effort: the insect reports to expect, by the programme's table of effort"), null, effort),
    step(_("Vectors for the effort"), `${count} ÷ ${effort}`, number(rate, 3)),
    step(
      _("On the scale"),
      [`½ × (${number(rate, 3)} ÷ ${plainNumber(data.highRate)})`, html("sup", {}, plainNumber(data.rateExponent))],
      number(figure, 3)),
  ];
  return [rows, figure];
}

/** Returns the vectors caught in a trap night, from which the figure of a score by traps came. */
const catchPerNight = (risk) => rounded((data.typicalCatch * risk.vector) / Math.max(1 - risk.vector, 1e-4), 1);

/** Returns the steps that lead from a region's trap catches to the vector's figure, and that figure. */
function trapSteps(risk) {
  const caught = catchPerNight(risk);
  const figure = rounded(caught / (caught + data.typicalCatch), 3);
  const rows = [
    step(_("Catch per trap night in %(span)s", { span: span(data.trapWindow) }), null, number(caught, 1)),
    step(_("On the scale"), `${number(caught, 1)} ÷ (${number(caught, 1)} + ${plainNumber(data.typicalCatch)})`, number(figure, 3)),
  ];
  return [rows, figure];
}

/** Returns every step from the counts to the level, folded away. */
function arithmetic(risk, disease, raw) {
  const factors = data.factors.map((id, index) => [FACTOR_NAMES[id], risk.factors[index]]);
  const known = factors.filter(([, value]) => value !== null);
  const lacking = factors.filter(([, value]) => value === null).map(([name]) => name.toLowerCase());
  const [rows, figure] = risk.fromTraps ? trapSteps(risk) : reportSteps(risk, disease, raw);
  const exposure = rounded(figure * product(risk.factors), 3);
  const score = rounded(scoreOf(exposure), 3);
  const terms = [figure, ...known.map(([, value]) => value)].map((value) => number(value, 3));
  const borders = { moderate: number(data.moderate, 2), high: number(data.high, 2) };
  return html("details", { id: "arithmetic" },
    html("summary", {}, _("How the score is worked out")),
    html("table", { class: "steps" },
      rows,
      known.map(([name, value]) => step(name, null, `× ${number(value, 3)}`)),
      step(_("With the factors"), terms.join(" × "), number(exposure, 3)),
      step(_("Score"), ["1 − 4", html("sup", {}, `−${number(exposure, 3)}`)], number(score, 3)),
      step(_("Level: moderate from %(moderate)s, high from %(high)s", borders), null, LEVEL_NAMES[risk.level])),
    note(
      levelOf(score) !== risk.level && `${_("The score is right at a border, and the level goes by figures that are not rounded.")} `,
      lacking.length > 0 && _("Not known here: %(factors)s.", { factors: listed(lacking) })));
}
