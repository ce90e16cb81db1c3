// Colours the shapes that Folium drew.

const shapes = [];
regionLayer.eachLayer((layer) => (shapes[layer.feature.id] = layer));

const showAll = () => leafletMap.fitBounds(data.view, { padding: [14, 14], animate: false });

function startMap(state, choose) {
  showAll();
  leafletMap.getContainer().setAttribute("aria-label", "Map. The list of regions gives the same choices.");
  leafletMap.attributionControl.setPrefix(false);
  regionLayer.on("click", (event) => choose({ region: event.layer.feature.id }));
  if (matchMedia("(pointer: coarse)").matches) leafletMap.dragging.disable(); // one finger scrolls the page

  const tooltip = L.tooltip({ direction: "top", offset: [0, -6] });
  regionLayer.on("mousemove", (event) => {
    const region = event.layer.feature.id;
    const risk = riskAt(state.disease, region, state.position);
    const score = risk.score === null ? "" : `, ${risk.score.toFixed(2)} (${interval(risk)})`;
    const text = html("div", {}, html("strong", {}, data.regions[region]), html("div", {}, levelName(risk.level), score));
    tooltip.setLatLng(event.latlng).setContent(text).addTo(leafletMap);
  });
  regionLayer.on("mouseout", () => tooltip.remove());

  const refit = (width, height) => {
    Object.assign(leafletMap.getContainer().style, { width, height });
    leafletMap.invalidateSize({ animate: false });
    showAll();
  };
  addEventListener("beforeprint", () => refit("400px", "420px"));
  addEventListener("afterprint", () => refit("", ""));
}

function paintMap(state) {
  shapes.forEach((shape, region) => {
    const path = shape.getElement();
    path.dataset.level = riskAt(state.disease, region, state.position).level;
    path.classList.toggle("chosen", region === state.region);
  });
  shapes[state.region]?.bringToFront();
}

function bringIntoView(region) {
  const bounds = shapes[region].getBounds();
  if (leafletMap.getBounds().intersects(bounds)) return;
  leafletMap.fitBounds(bounds, { maxZoom: leafletMap.getZoom(), animate: false });
}
