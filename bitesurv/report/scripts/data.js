// The page's numbers, as payload.py packed them. A position is a period's place on the slider.

const data = JSON.parse(document.getElementById("data").textContent);

async function unpack() {
  const text = atob(data.bytes);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Response(packed).body.pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer();
  const types = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };
  const unpacked = {};
  for (const [table, column, width, offset, length] of data.columns) {
    (unpacked[table] ??= {})[column] = new types[width](buffer, offset, length);
  }
  return unpacked;
}

const tables = await unpack();
const COUNTED = ["reporters", "reports", "confirmed", ...data.taxa.map((taxon) => taxon.id)];

/** The row of a region and position in a table that is sorted by them, or -1. */
function findRow(table, region, position) {
  let [low, high] = [0, table.region.length - 1];
  while (low <= high) {
    const middle = (low + high) >> 1;
    const order = table.region[middle] - region || table.position[middle] - position;
    if (order === 0) return middle;
    if (order < 0) low = middle + 1;
    else high = middle - 1;
  }
  return -1;
}

function riskAt(disease, region, position) {
  const table = tables[`risk${disease}`];
  const row = findRow(table, region, position);
  if (row < 0) return { level: "no_data", score: null };
  const value = (column) => (table[column][row] ? (table[column][row] - 1) / 100 : null);
  return {
    level: data.levels[table.level[row]],
    score: value("score"),
    low: value("score_low"),
    high: value("score_high"),
    vector: value("vector"),
    factors: data.factors.map((name) => value(`${name}_factor`)),
    fromTraps: Boolean(table.from_traps[row]),
    circulates: Boolean(table.circulates[row]),
  };
}

/** The released reports in the window that ends at a position. */
function pooledCounts(region, position) {
  const sums = Object.fromEntries(COUNTED.map((column) => [column, 0]));
  for (let age = 0; age < data.window; age++) {
    const row = findRow(tables.counts, region, position + data.window - age);
    if (row >= 0) for (const column of COUNTED) sums[column] += tables.counts[column][row];
  }
  return sums;
}

function trapCounts(disease, region, position) {
  const table = tables[`traps${disease}`];
  const row = findRow(table, region, position);
  return row < 0 ? null : Object.fromEntries(Object.keys(table).map((x) => [x, table[x][row]]));
}

/** For each position, the released reports of all regions: of the given taxa, and in all. */
function seasonTotals(taxa) {
  const totals = data.periods.map(() => ({ vector: 0, all: 0 }));
  tables.counts.position.forEach((position, row) => {
    const total = totals[position - data.window];
    if (!total) return;
    total.all += tables.counts.reports[row];
    for (const taxon of taxa) total.vector += tables.counts[taxon][row];
  });
  return totals;
}

function ranked(disease, position) {
  return data.regions
    .map((name, region) => ({ name, region, ...riskAt(disease, region, position) }))
    .filter((risk) => risk.score !== null)
    .sort((a, b) => b.score - a.score);
}
