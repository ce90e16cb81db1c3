// Colours the regions on the report's map, and moves the view to them.

const shapes = [];
regionLayer.eachLayer((layer) => (shapes[layer.feature.id] = layer));

/** Returns the bounds of a region's largest part, since a far island would zoom the map out. */
function mainland(region) {
  const rings = shapes[region].getLatLngs();
  const parts = shapes[region].feature.geometry.type === "Polygon" ? [rings] : rings;
  const size = (box) => (box.getEast() - box.getWest()) * (box.getNorth() - box.getSouth());
  return parts.map(([outline]) => L.latLngBounds(outline)).reduce((a, b) => (size(b) > size(a) ? b : a));
}

/** Moves the view to the chosen region among its neighbours if zoomed, or else to all the data. */
function moveMap({ region, zoomed }) {
  showAll();
  if (!zoomed) return;
  const bounds = mainland(region);
  const isInView = leafletMap.getBounds().contains(bounds);
  if (!isInView || leafletMap.getBoundsZoom(bounds.pad(1)) > leafletMap.getZoom()) fit(bounds.pad(1));
}

/** Makes a click on a region choose it, and shows a tooltip for the region under the pointer. */
function listenToMap(state, choose) {
  regionLayer.on("click", (event) => choose({ region: event.layer.feature.id }, { stay: true }));

  const tooltip = L.tooltip({ direction: "top", offset: [0, -6] });
  regionLayer.on("mousemove", (event) => {
    const region = event.layer.feature.id;
    const verdict = html("div", {}, LAYERS[state.layer].verdict({ ...state, region }));
    tooltip.setLatLng(event.latlng).setContent(html("div", {}, html("strong", {}, data.names[region]), verdict));
    tooltip.addTo(leafletMap);
  });
  regionLayer.on("mouseout", () => tooltip.remove());
}

/** Colours each region as the chosen layer says, and outlines the chosen region. */
function paintMap(state) {
  const layer = LAYERS[state.layer];
  shapes.forEach((shape, region) => {
    const [path, level] = [shape.getElement(), layer.colour(state, region)];
    if (path.dataset.level !== level) path.dataset.level = level;
    path.classList.toggle("chosen", region === state.region);
  });
  shapes[state.region]?.bringToFront();
}
