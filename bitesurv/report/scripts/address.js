// Keeps the reader's choices in the page's address. They are kept by name, so that a link still
// works in tomorrow's report.

/** Returns the part of the address, from the # on, that stands for the reader's choices. */
function addressOf({ layer, disease, position, region, zoomed }) {
  const named = { layer, disease: data.diseases[disease].id, period: data.periods[position].name };
  if (region !== null) named.region = data.regions[region];
  if (zoomed) named.zoom = "region";
  return `#${new URLSearchParams(named)}`;
}

/** Turns names from an address or a link into choices. A name that this report lacks is ignored. */
function choicesNamed({ layer, disease, period, region, zoom }) {
  const found = {
    disease: data.diseases.findIndex(({ id }) => id === disease),
    position: data.periods.findIndex(({ name }) => name === period),
    region: data.regions.indexOf(region),
  };
  const choices = Object.fromEntries(Object.entries(found).filter(([, index]) => index >= 0));
  if (Object.hasOwn(LAYERS, layer)) choices.layer = layer;
  return { ...choices, zoomed: zoom === "region" && found.region >= 0 };
}

const choicesInAddress = () => choicesNamed(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

/** Adds the choices to the browser's history, so that Back returns to the earlier ones. */
function remember(state) {
  if (addressOf(state) !== location.hash) history.pushState(null, "", addressOf(state));
}
