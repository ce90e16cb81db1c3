// Colours the shapes that Folium drew, and moves the view.

const shapes = [];
regionLayer.eachLayer((layer) => (shapes[layer.feature.id] = layer));

const fit = (bounds) => leafletMap.fitBounds(bounds, { padding: [18, 18], animate: false });
const showAll = () => fit(data.view);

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

/** Adds the land and the map's controls. */
function setUpMap() {
  const landLayer = L.geoJson(land, { interactive: false, className: "land" }).addTo(leafletMap);
  for (const outlines of landLayer.getLayers().reverse()) outlines.bringToBack();
  leafletMap.getContainer().setAttribute("aria-label", _("Map. The list of regions gives the same choices."));
  leafletMap.attributionControl.setPrefix(false);
  leafletMap.zoomControl.remove();
  L.control.zoom({ zoomInTitle: _("Zoom in"), zoomOutTitle: _("Zoom out") }).addTo(leafletMap);
  L.control.scale({ imperial: false }).addTo(leafletMap);
}

/** Gives the map a size of its own for paper, or else that of the page's styles. */
function resizeMap(state) {
  const [width, height] = state.printing ? ["330px", "250px"] : ["", ""];
  Object.assign(leafletMap.getContainer().style, { width, height });
  leafletMap.invalidateSize({ animate: false });
  // The bulletin's map shows the whole area, as its lists do.
  moveMap({ ...state, zoomed: state.zoomed && !state.printing });
}

/** Makes a click on a region choose it, and shows a tooltip for the region under the pointer. */
function listenToMap(state, choose) {
  regionLayer.on("click", (event) => choose({ region: event.layer.feature.id }, { stay: true }));
  // On a touch screen, one finger must scroll the page and not drag the map.
  if (matchMedia("(pointer: coarse)").matches) leafletMap.dragging.disable();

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
