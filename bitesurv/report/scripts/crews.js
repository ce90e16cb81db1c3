// Starts the crews' page: it pins the listed places on the map, and filters both by region.

const [CLOSEST_ZOOM, SMALLEST_CIRCLE_M] = [13, 300];
const rows = [...byId("places").children];
// A map that straddles the antimeridian draws western longitudes 360 degrees further east.
const onMap = (north, east) => L.latLng(north, east < 0 && data.view[1][1] > 180 ? east + 360 : east);

/** Marks one row, and no other. */
const highlight = (chosen) => rows.forEach((row) => row.classList.toggle("chosen", row === chosen));

const pins = rows.map((row, index) => {
  const button = row.querySelector(".pin");
  const icon = L.divIcon({ className: button.className, html: html("span", {}, button.textContent), iconSize: null });
  // Where pins overlap, the worse place lies on top.
  const options = { icon, title: row.querySelector("strong").textContent, keyboard: false, zIndexOffset: 1000 * (rows.length - index) };
  const pin = L.marker(onMap(...data.places[index]), options).on("click", () => {
    highlight(row);
    row.scrollIntoView({ block: "center" });
  });
  button.addEventListener("click", () => {
    highlight(row);
    leafletMap.setView(pin.getLatLng(), CLOSEST_ZOOM, { animate: false });
    leafletMap.getContainer().scrollIntoView({ block: "nearest" });
  });
  return pin;
});

/** Shows the chosen region's places, or all. A far stray does not zoom the map out. */
function showPlaces() {
  const region = byId("region")?.value;
  rows.forEach((row, index) => {
    row.hidden = Boolean(region) && row.dataset.region !== region;
    if (row.hidden) pins[index].remove();
    else pins[index].addTo(leafletMap);
  });
  const points = pins.filter((pin, index) => !rows[index].hidden).map((pin) => pin.getLatLng());
  const near = points.filter((point) => L.latLngBounds(data.view).contains(point));
  if (points.length) fit(L.latLngBounds(near.length ? near : points), CLOSEST_ZOOM);
  else showAll();
}

setUpMap(_("Map. The list has the same places."));
showPlaces();
for (const [north, east, km] of data.clusters) {
  L.circle(onMap(north, east), { radius: Math.max(1000 * km, SMALLEST_CIRCLE_M), className: "reach", interactive: false }).addTo(leafletMap);
}
byId("region")?.addEventListener("change", showPlaces);
for (const event of ["beforeprint", "afterprint"]) {
  addEventListener(event, () => {
    sizeMapFor({ printing: event === "beforeprint" });
    showPlaces();
  });
}
// Apple's devices don't open the standard geo: links, but have a scheme of their own.
if (/iPhone|iPad|Macintosh/.test(navigator.userAgent)) {
  for (const link of document.querySelectorAll("a[href^='geo:']")) link.href = `maps://${link.search}`;
}
