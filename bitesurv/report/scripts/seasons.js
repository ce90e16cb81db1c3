// Compares the season so far with the same periods of last year, in one sentence.

/** Returns the year in which a position's season ends. A southern summer spans New Year. */
function seasonOf(position, isSouthern) {
  const day = firstDay(position);
  day.setUTCDate(day.getUTCDate() + 3 + (isSouthern ? 184 : 0));
  return day.getUTCFullYear();
}

const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * Says whether two years' counts differ by more than chance, at the 5% level. Counts vary more than
 * coin tosses do, so the test allows for how much the years' ratio swings from period to period.
 */
function isBeyondChance(now, before) {
  const [total, gap] = [sum(now) + sum(before), sum(now) - sum(before)];
  const share = sum(now) / total;
  const pairs = now.map((count, index) => [count, count + before[index]]).filter(([, both]) => both);
  const freedom = Math.max(pairs.length - 1, 1);
  const squares = sum(pairs.map(([count, both]) => (count - both * share) ** 2)) * (1 + 1 / freedom);
  const dispersion = Math.max(squares / (total * share * (1 - share)) || 1, 1);
  // This is close to the 97.5% point of Student's t, from two degrees of freedom on.
  const limit = 1.96 + 2.4 / freedom + 4 / freedom ** 2;
  return Math.abs(gap) > limit * Math.sqrt(dispersion * total);
}

/**
 * Returns the sentence for a region, or for all regions if it is null. It leaves out provisional
 * periods, and those that either year did not cover. There is none if this season has no such data.
 */
function seasonSoFar({ disease, position }, region) {
  const { taxa, counted, coveredFrom } = data.diseases[disease];
  const totals = data.totals.filter(({ item }) => taxa.includes(item)).map(({ counts }) => counts);
  const last = ALL_POSITIONS.findLast((at) => at <= position && !data.periods[at].provisional);
  if (last === undefined || !totals.length || coveredFrom === null) return null;

  const isSouthern = region === null ? data.view[0][0] + data.view[1][0] < 0 : data.southern[region];
  const isKnown = (at) => at >= coveredFrom && totals.every((counts) => typeof counts[at + data.lead] === "number");
  const season = range(last - data.year, last).filter((at) => seasonOf(at, isSouthern) === seasonOf(last, isSouthern) && isKnown(at));
  if (!season.length) return null;
  const allTotals = data.totals.find(({ item }) => item === "insects").counts;
  const [vectorsAt, reportsAt] = region === null
    ? [(at) => sum(totals.map((counts) => counts[at + data.lead])), (at) => allTotals[at + data.lead]]
    : [ofTaxa(taxa), ["reports"]].map((columns) => (at) => released(tables.counts, columns, region, at, 1));

  const paired = season.filter((at) => isKnown(at - data.year));
  const years = [paired, paired.map((at) => at - data.year)];
  const [now, before] = years.map((positions) => sum(positions.map(vectorsAt)));
  const [allNow, allBefore] = years.map((positions) => sum(positions.map(reportsAt)));
  if (!allBefore || now < sum(season.map(vectorsAt)) / 2) {
    return _("Reports of %(vector)s can't be compared with last year, which was not covered for most of this season.", { vector: counted });
  }
  const values = { vector: counted, now: number(now), before: number(before), span: span(paired.length), day: fullDay(lastDay(paired.at(-1))) };
  const counts = _("%(now)s against %(before)s over %(span)s, up to %(day)s", values);
  if (!isBeyondChance(...years.map((positions) => positions.map(vectorsAt)))) {
    return _("Reports of %(vector)s this season are about the same as last year (%(counts)s).", { ...values, counts });
  }
  const state = now > before
    ? _("Reports of %(vector)s this season are up on last year (%(counts)s)", { ...values, counts })
    : _("Reports of %(vector)s this season are down on last year (%(counts)s)", { ...values, counts });
  const change = (after, earlier) => Math.log((after + data.priorReports) / (earlier + data.priorReports));
  if (change(allNow - now, allBefore - before) / change(now, before) < data.leastPart) return `${state}.`;
  return _("%(state)s, but all reports changed alike, so this may be a change in reporting.", { state });
}
