// Sets up the map that Folium drew, for both the report and the crews' page.

const fit = (bounds, maxZoom) => leafletMap.fitBounds(bounds, { padding: [18, 18], animate: false, maxZoom });
const showAll = () => fit(data.view);

/** Adds the land and the map's controls. The label tells a screen reader what to use instead. */
function setUpMap(label) {
  const landLayer = L.geoJson(land, { interactive: false, className: "land" }).addTo(leafletMap);
  for (const outlines of landLayer.getLayers().reverse()) outlines.bringToBack();
  leafletMap.getContainer().setAttribute("aria-label", label);
  leafletMap.attributionControl.setPrefix(false);
  leafletMap.zoomControl.remove();
  L.control.zoom({ zoomInTitle: _("Zoom in"), zoomOutTitle: _("Zoom out") }).addTo(leafletMap);
  L.control.scale({ imperial: false }).addTo(leafletMap);
  // On a touch screen, one finger must scroll the page and not drag the map.
  if (matchMedia("(pointer: coarse)").matches) leafletMap.dragging.disable();
}

/** Gives the map its size for paper or for the screen, so that the view can be fitted to it. */
function sizeMapFor({ printing }) {
  leafletMap.getContainer().classList.toggle("on-paper", printing);
  leafletMap.invalidateSize({ animate: false });
}
