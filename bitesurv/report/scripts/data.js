// Reads the page's numbers, which tables.py packed. A position is a period's place on the slider.

/** Resolves to the bytes of all columns, decoded from base64 and gzip. */
async function inflate() {
  const text = atob(data.bytes);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Returns one column's whole numbers, by reversing `_packed_column` in tables.py. */
function unpack(bytes, width, offset, length) {
  const values = new Int32Array(length);
  for (let row = 0, value = 0; row < length; row++) {
    let change = 0;
    for (let byte = 0; byte < width; byte++) change |= bytes[offset + byte * length + row] << (8 * byte);
    values[row] = value += (change >>> 1) ^ -(change & 1);
  }
  return values;
}

const [bytes, tables, steps] = [await inflate(), {}, {}];
for (const [table, column, perUnit, ...where] of data.columns) {
  // A column is unpacked only when it is first read.
  let values;
  Object.defineProperty((tables[table] ??= {}), column, { get: () => (values ??= unpack(bytes, ...where)) });
  steps[column] = perUnit;
}

/** Returns the first row at or after a region and position, in a table that is sorted by them. */
function firstRowFrom({ region: regions, position: positions }, region, position) {
  let [low, high] = [0, regions.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((regions[middle] - region || positions[middle] - position) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns the row of a region and position, or -1. */
function findRow(table, region, position) {
  const row = firstRowFrom(table, region, position);
  return table.region[row] === region && table.position[row] === position ? row : -1;
}

const range = (first, last) => Array.from({ length: last - first + 1 }, (unused, index) => first + index);
const ALL_POSITIONS = range(0, data.periods.length - 1);
const ALL_DISEASES = range(0, data.diseases.length - 1);
const SCORED_LEVELS = ["low", "moderate", "high"];

/**
 * Returns a column's value in a row, or null for the row -1. A column with fractions is kept as a
 * whole number of steps plus one, and zero means null.
 */
function cell(table, column, row) {
  if (row < 0) return null;
  const kept = table[column][row];
  if (!steps[column]) return kept;
  return kept ? (kept - 1) / steps[column] : null;
}

function levelAt(disease, region, position) {
  const table = tables[`risk${disease}`];
  return data.levels[table.level[findRow(table, region, position)]] ?? "no_data";
}

/** Returns a disease's level and score in a region and period, with the figures behind them. */
function riskAt(disease, region, position) {
  const table = tables[`risk${disease}`];
  const row = findRow(table, region, position);
  const value = (column) => cell(table, column, row);
  const [steadied, effort, trapped] = [value("steadied"), value("effort"), value("trapped")];
  const rate = steadied === null ? null : steadied / effort;
  return {
    level: data.levels[value("level")] ?? "no_data",
    withheld: data.withheld[value("withheld")],
    score: value("score"),
    low: value("score_low"),
    high: value("score_high"),
    vectors: value("vector_reports"),
    usual: value("usual"),
    lastYear: value("last_year") ?? cell(table, "vector_reports", findRow(table, region, position - data.year)),
    steadied,
    effort,
    turnout: value("turnout"),
    rate,
    vector: rate === null ? trapped : (rate / data.highRate) ** data.rateExponent / 2,
    factors: data.factors.map((name) => value(`${name}_factor`)),
    fromTraps: trapped !== null,
    circulates: Boolean(value("circulates")),
    caution: data.cautions[value("caution")] ?? null,
    celsius: value("celsius") === null ? null : value("celsius") - 100,
    fromNormals: Boolean(value("from_normals")),
  };
}

/** Returns the sum of some columns of released counts, over the periods that end at a position. */
function released(table, columns, region, position, periods = data.window) {
  let sum = 0;
  for (let age = 0; age < periods; age++) {
    const row = findRow(table, region, position + data.lead - age);
    for (const column of columns) sum += cell(table, column, row);
  }
  return sum;
}

/** Returns the names of the columns that count these taxa. */
const ofTaxa = (taxa) => taxa.map((taxon) => `of_${taxon}`);
/** Returns a region's released insect reports in the window that ends at a position. */
const pooledReports = (region, position) => released(tables.counts, ["reports"], region, position);

/** Returns a region's trap results for a disease in one period, or null if it has none. */
function trapCounts(disease, region, position) {
  const table = tables[`traps${disease}`];
  const row = findRow(table, region, position);
  const columns = ["nights", "vectors", "pools", "positive_pools"];
  return row < 0 ? null : Object.fromEntries(columns.map((column) => [column, table[column][row]]));
}

/** Remembers a function's result for each disease. */
function byDisease(work) {
  const results = [];
  return (disease) => (results[disease] ??= work(disease));
}

/**
 * Returns the released reports of all regions at each position: of a disease's taxa, and in all.
 */
const seasonTotals = byDisease((disease) => {
  const totals = data.periods.map(() => ({ vector: 0, all: 0 }));
  const { position: positions, reports } = tables.counts;
  const columns = ofTaxa(data.diseases[disease].taxa).map((column) => tables.counts[column]);
  positions.forEach((position, row) => {
    const total = totals[position - data.lead];
    if (!total) return;
    total.all += reports[row];
    for (const column of columns) total.vector += column[row];
  });
  return totals;
});

/**
 * Returns for each position the regions that have a score for a disease, in how many of them it
 * circulates, and the highest regions in order.
 */
const standings = byDisease((disease) => {
  const all = data.periods.map(() => ({ scored: [], circulating: 0, highest: [] }));
  const { region, position: positions, level, place, circulates } = tables[`risk${disease}`];
  positions.forEach((position, row) => {
    if (!SCORED_LEVELS.includes(data.levels[level[row]])) return;
    all[position].scored.push(region[row]);
    all[position].circulating += circulates[row];
    if (place[row]) all[position].highest[place[row] - 1] = region[row];
  });
  return all;
});

/** Says whether reports came in up to a position, but none from a source that covers the disease. */
function isUncovered(disease, position) {
  const hasReports = seasonTotals(disease).slice(0, position + 1).some(({ all }) => all > 0);
  return hasReports && position < (data.diseases[disease].coveredFrom ?? Infinity);
}

/**
 * Returns a region's latest cases or positive pools of a disease: the position and year of the last,
 * and that year's count so far. Cases may be newer than any report, so the present has them all.
 */
function latestFinds(disease, region, position, column) {
  const table = tables[`finds${disease}`];
  const last = position >= data.current ? Infinity : position;
  const rows = range(firstRowFrom(table, region, position - data.pathogenPeriods), firstRowFrom(table, region, last + 1) - 1)
    .filter((row) => table[column][row] > 0);
  if (!rows.length) return null;
  const year = table.year[rows.at(-1)];
  const count = rows.reduce((sum, row) => sum + (table.year[row] === year ? table[column][row] : 0), 0);
  return { position: table.position[rows.at(-1)], year, count };
}

/** Says whether a feed that the store has brought nothing in the period at this position. */
const isGap = (feed, position) => data.feeds.includes(feed) && !data.periods[position].feeds.includes(feed);
