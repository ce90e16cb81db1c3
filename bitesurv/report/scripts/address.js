// Keeps the reader's choices in the page's address. They are kept by name, so that a link still
// works in tomorrow's report.

/** Returns the part of the address, from the # on, that stands for the reader's choices. */
function addressOf({ layer, disease, position, region, zoomed }) {
  const named = { layer, disease: data.diseases[disease].id, period: data.periods[position].name };
  if (region !== null) named.region = data.regions[region];
  named.zoom = zoomed ? "region" : "none";
  return `#${new URLSearchParams(named)}`;
}

/**
 * Turns names from an address or a link into choices. `unknown` has those that this report lacks.
 * An unknown region opens no region, so that nobody takes another's figures for it.
 */
function choicesNamed({ layer, disease, period, region, zoom }) {
  const found = [
    ["layer", layer, Object.hasOwn(LAYERS, layer) ? layer : -1],
    ["disease", disease, data.diseases.findIndex(({ id }) => id === disease)],
    ["position", period, data.periods.findIndex(({ name }) => name === period)],
    ["region", region, data.regions.indexOf(region)],
  ].filter(([, name]) => name);
  const choices = Object.fromEntries(found.filter(([, , value]) => value !== -1).map(([key, , value]) => [key, value]));
  const unknown = found.filter(([, , value]) => value === -1).map(([, name]) => name);
  return { ...(region && { region: null }), ...choices, unknown, zoomed: zoom !== "none" && "region" in choices };
}

const choicesInAddress = () => choicesNamed(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

/** Adds the choices to the browser's history, so that Back returns to the earlier ones. */
function remember(state) {
  if (addressOf(state) !== location.hash) history.pushState(null, "", addressOf(state));
}
