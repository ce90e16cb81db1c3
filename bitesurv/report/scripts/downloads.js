// Makes the CSV and GeoJSON downloads in the browser. They are made from the page's own data, so
// they can give away nothing more than the page does.

/** Has the browser download the parts as one file. */
function save(name, type, parts) {
  const link = html("a", { download: name, href: URL.createObjectURL(new Blob(parts, { type })) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Quotes text for a CSV cell. */
function csvText(text) {
  // A leading apostrophe stops a spreadsheet from running the text as a formula.
  const inert = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return `"${inert.replaceAll('"', '""')}"`;
}

/** Downloads the risk of every disease, region and period on the page as `risk.csv`. */
function downloadCsv() {
  const header = [
    "region", "period_start", "disease", "level", "score", "score_low", "score_high",
    "pooled_reports", "vector", ...data.factors.map((name) => `${name}_factor`), "provisional",
    "withheld", "vector_reports", "effort", "turnout", "rate", "usual_vector_reports", "last_year_vector_reports",
    "caution",
  ];
  const parts = [`\ufeff${header.join(",")}\r\n`];
  data.diseases.forEach((disease, number) => {
    const table = tables[`risk${number}`];
    const lines = Array.from(table.region, (region, row) => {
      const position = table.position[row];
      const [risk, period] = [riskAt(number, region, position), data.periods[position]];
      const reports = pooledReports(region, position) || (data.trueCounts[region] && !isGap("insects", position) ? 0 : null);
      return `${[
        csvText(data.regions[region]), period.start, csvText(disease.id), risk.level,
        risk.score, risk.low, risk.high, reports, risk.vector?.toFixed(2), ...risk.factors, period.provisional,
        risk.withheld, risk.vectors, risk.effort, risk.turnout, risk.rate?.toFixed(3), risk.usual, risk.lastYear,
        risk.caution,
      ].join(",")}\r\n`;
    });
    parts.push(lines.join(""));
  });
  save("risk.csv", "text/csv", parts);
}

/**
 * Returns a geometry with its longitudes back within 180 degrees, as GeoJSON needs. The map draws
 * parts beyond the antimeridian 360 degrees further east.
 */
function withinTheGlobe({ type, coordinates }) {
  const turnedBack = (rings) =>
    rings[0].some(([x]) => x > 180) ? rings.map((ring) => ring.map(([x, y]) => [Number((x - 360).toFixed(8)), y])) : rings;
  return { type, coordinates: type === "Polygon" ? turnedBack(coordinates) : coordinates.map(turnedBack) };
}

/** Downloads the regions' outlines with each disease's level and score in the chosen period. */
function downloadGeojson(state) {
  const period = data.periods[state.position];
  const features = shapes.map((shape, region) => {
    const properties = { region: data.regions[region], period_start: period.start };
    data.diseases.forEach((disease, number) => {
      const risk = riskAt(number, region, state.position);
      properties[`${disease.id}_level`] = risk.level;
      properties[`${disease.id}_score`] = risk.score;
      properties[`${disease.id}_score_low`] = risk.low;
      properties[`${disease.id}_score_high`] = risk.high;
    });
    return { type: "Feature", properties, geometry: withinTheGlobe(shape.feature.geometry) };
  });
  const collection = JSON.stringify({ type: "FeatureCollection", features });
  save(`risk-${period.name || period.start}.geojson`, "application/geo+json", [collection]);
}
