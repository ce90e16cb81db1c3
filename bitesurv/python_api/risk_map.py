"""Draws one disease's levels in one period as a Folium map that needs no network. This is what
`bitesurv.open(...).map()` returns."""

from datetime import date
from typing import Any

import duckdb
import folium
import geopandas as gpd
import numpy as np
import pyarrow as pa
import shapely
from branca.element import Element

from bitesurv.errors import InputError
from bitesurv.extract.disclosure import require_current, store_workspace
from bitesurv.extract.styles import LEVEL_COLOURS, OUTLINE
from bitesurv.report.leaflet import leaflet_source
from bitesurv.store.opening import read_store
from bitesurv.store.record.commits import Store
from bitesurv.surveillance.workspace import Workspace

# A simplified outline may be off by its region's width divided by this number.
_DETAIL = 150

# An H3 cell is listed only because something was reported there, so none is drawn as background.
_REGIONS_TO_DRAW = """
    with shown as (from shown_risk join regions using (region_number))
    select
        -- Folium would run `{{ }}` in a name as a template, so an invisible mark parts the braces.
        replace(region, '{', '{' || chr(8288)) as region,
        replace(coalesce(level, 'no_data'), '_', ' ') as level,
        coalesce(printf('%.2f (%.2f to %.2f)', score, score_low, score_high), '') as score,
        geometry
    from regions
    left join (select region, level, score, score_low, score_high from shown) using (region)
    where level is not null or not $1 and (
        coalesce(wider_area, '') in (select coalesce(wider_area, '') from shown)
    )
    order by region
"""
_LEGEND = """
    <div style="position: absolute; bottom: 24px; left: 12px; z-index: 1000; padding: 8px;
                background: white; font: 13px sans-serif">
      <b>{{ this.title | e }}</b>
      {% for level, colour in this.colours.items() %}
      <div><span style="padding: 0 7px; margin-right: 6px; border: 1px solid grey;
                        background: {{ colour }}"></span>{{ level | replace("_", " ") }}</div>
      {% endfor %}
    </div>
"""


def risk_map(
    store: Store,
    database: duckdb.DuckDBPyConnection,
    disease: str | None,
    period: date | str | None,
    tiles: str | None,
) -> folium.Map:
    """Returns a map of the regions, coloured by their level for one disease and period."""
    require_current(database, store)
    with store_workspace(read_store(store.files.url())) as workspace:
        period_start, period_name = _chosen_period(database, period)
        disease = _chosen_disease(database, disease, period_start)
        risk = "from risk where disease = ? and period_start = ?"
        drawn = _regions_to_draw(
            workspace, database, database.sql(risk, params=[disease, period_start]).to_arrow_table()
        )

    chart = folium.Map(tiles=tiles, zoom_snap=0.25)
    # Folium would fetch its default scripts and styles from third parties.
    chart.default_js, chart.default_css = [], []
    page: Any = chart.get_root()
    styles, script = leaflet_source("leaflet.css"), leaflet_source("leaflet.js")
    page.header.add_child(_template_element("<style>{{ this.text }}</style>", text=styles))
    page.header.add_child(_template_element("<script>{{ this.text }}</script>", text=script))
    title = f"Exposure to the vectors of {disease.replace('_', ' ')}, {period_name}"
    page.html.add_child(_template_element(_LEGEND, title=title, colours=LEVEL_COLOURS))
    if len(drawn):
        shapes = shapely.from_wkb(drawn["geometry"])
        shapes = shapely.simplify(shapes, np.sqrt(shapely.area(shapes)) / _DETAIL)
        regions = gpd.GeoDataFrame(
            drawn.drop_columns("geometry").to_pandas(), geometry=shapes, crs=4326
        )
        tooltip = folium.GeoJsonTooltip(["region", "level", "score"])
        folium.GeoJson(regions, _region_style, name="Exposure", tooltip=tooltip).add_to(chart)
        west, south, east, north = map(float, regions[regions["level"] != "no data"].total_bounds)
        chart.fit_bounds([[south, west], [north, east]])
    return chart


def _regions_to_draw(
    workspace: Workspace, database: duckdb.DuckDBPyConnection, risk: pa.Table
) -> pa.Table:
    """Returns the name, level, score and outline of each region on the map. The report's relation
    `shown_risk` decides what may be shown, so both hold back the same."""
    settings = workspace.settings
    workspace.set_variables(first_shown=0)
    workspace.put("risk", risk)
    for name in ("regions", "periods"):
        workspace.put(name, database.table(name).to_arrow_table())
    return workspace.table(
        _REGIONS_TO_DRAW, settings.surveillance.regions.h3_resolution is not None
    )


def _chosen_period(
    database: duckdb.DuckDBPyConnection, period: date | str | None
) -> tuple[date, str]:
    """Returns the first day and the name of the period that the user asked for, which by default is
    the latest in `risk`."""
    periods = database.execute(
        "select period_start, name from periods where case when $1::text is null "
        "then period_start = (select max(period_start) from risk) "
        "else name = $1 or try_cast($1 as date) between period_start and period_end end",
        [None if period is None else str(period)],
    ).fetchall()
    if periods:
        return periods[0][0], periods[0][1]
    if period is None:
        raise InputError("There is nothing to map yet: the table `risk` has no rows.")
    raise InputError(f"The table `periods` has no period of {period}.")


def _chosen_disease(
    database: duckdb.DuckDBPyConnection, disease: str | None, period_start: date
) -> str:
    """Checks the disease that the user named and returns it. By default, returns the disease with
    the most scores in the period."""
    rows = database.execute(
        "select disease from (select distinct disease from diseases) "
        "left join (from risk where period_start = ?) using (disease) "
        "group by disease order by count(score) desc, sum(score) desc, disease",
        [period_start],
    ).fetchall()
    names: list[str] = [name for (name,) in rows]
    if disease is not None and disease not in names:
        raise InputError(f"There is no disease {disease!r}. There are: {', '.join(sorted(names))}.")
    return disease or names[0]


def _region_style(feature: dict[str, Any]) -> dict[str, object]:
    """Returns the Leaflet style that fills a region with the colour of its level."""
    colour = LEVEL_COLOURS[feature["properties"]["level"].replace(" ", "_")]
    return {"fillColor": colour, "fillOpacity": 0.8, "color": OUTLINE, "weight": 0.6}


def _template_element(template: str, **values: object) -> Element:
    """Returns a part of the page whose template reads the values as `this.NAME`. They are not
    pasted into the template, which would run anything in them that looks like Jinja."""
    element = Element(template)
    vars(element).update(values)
    return element
