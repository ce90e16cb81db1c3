// Reads a region's outlook, and puts it into words.

/**
 * Returns the `coming` periods' expected reports with their intervals, and one sentence on them or on
 * why there are none. The outlook is today's, so an earlier period on the slider has none.
 */
function outlookFor({ disease, region, position }) {
  const table = tables[`outlook${disease}`];
  const rows = range(firstRowFrom(table, region, 0), firstRowFrom(table, region + 1, 0) - 1);
  if (position < data.current || !rows.length) return { coming: [] };
  const withheld = data.outlook.reasons[table.withheld[rows[0]]];
  if (withheld) {
    const sentence = withheld === "short_history"
      ? _("There is no outlook yet, since it needs %(weeks)s weeks of reports.", { weeks: data.outlook.fewestWeeks })
      : _("There is no outlook, since it needs %(count)s reports of the vector in the past year.", { count: data.outlook.fewestReports });
    return { coming: [], sentence };
  }
  const coming = rows.map((row) => ({
    position: table.position[row], expected: cell(table, "expected", row), low: table.low[row], high: table.high[row],
  }));
  const inWords = ({ position: at, expected, low, high }) =>
    ngettext("about %(count)s report (%(low)s to %(high)s) in %(period)s", "about %(count)s reports (%(low)s to %(high)s) in %(period)s", Math.round(expected), {
      low: number(low), high: number(high),
      period: data.unit === "month" ? periodStart(at) : _("the week of %(day)s", { day: periodStart(at) }),
    });
  const values = { vector: data.diseases[disease].vector, counts: listed(distinct([coming[0], coming.at(-1)]).map(inWords)) };
  return { coming, sentence: _("For %(vector)s, expect %(counts)s: this forecasts reports, and not mosquitoes, ticks or cases.", values) };
}
