// Files made in the browser from what the page shows, so they can hold nothing more.

function save(name, type, parts) {
  const link = html("a", { download: name, href: URL.createObjectURL(new Blob(parts, { type })) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function csvText(text) {
  const inert = /^[=+\-@\t\r]/.test(text) ? `'${text}` : text; // or a spreadsheet would run it
  return `"${inert.replaceAll('"', '""')}"`;
}

function downloadCsv() {
  const header = [
    "region", "period_start", "disease", "level", "score", "score_low", "score_high",
    "pooled_reports", "vector", ...data.factors.map((name) => `${name}_factor`), "provisional",
  ];
  const parts = [`\ufeff${header.join(",")}\r\n`];
  data.diseases.forEach((disease, number) => {
    const table = tables[`risk${number}`];
    const lines = Array.from(table.region, (region, row) => {
      const position = table.position[row];
      const [risk, period] = [riskAt(number, region, position), data.periods[position]];
      const reports = risk.score === null ? null : pooledCounts(region, position).reports;
      return `${[
        csvText(data.regions[region]), period.start, csvText(disease.id), risk.level,
        risk.score, risk.low, risk.high, reports, risk.vector, ...risk.factors, period.provisional,
      ].join(",")}\r\n`;
    });
    parts.push(lines.join(""));
  });
  save("risk.csv", "text/csv", parts);
}

function downloadGeojson(state) {
  const period = data.periods[state.position];
  const features = shapes.map((shape, region) => {
    const properties = { region: data.regions[region], period_start: period.start };
    data.diseases.forEach((disease, number) => {
      const risk = riskAt(number, region, state.position);
      properties[`${disease.id}_level`] = risk.level;
      properties[`${disease.id}_score`] = risk.score;
      properties[`${disease.id}_score_low`] = risk.low ?? null;
      properties[`${disease.id}_score_high`] = risk.high ?? null;
    });
    return { type: "Feature", properties, geometry: shape.feature.geometry };
  });
  const collection = JSON.stringify({ type: "FeatureCollection", features });
  save(`risk-${period.name}.geojson`, "application/geo+json", [collection]);
}
