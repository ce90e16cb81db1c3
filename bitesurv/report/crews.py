"""Renders the crews' page: a map and a list of the places to visit. It shows near-exact places, so
unlike the report it is private."""

from collections import Counter

import numpy as np

from bitesurv.language.words import words_in
from bitesurv.report.choropleth import Choropleth
from bitesurv.report.rendering import render_page
from bitesurv.report.timeline import stale_feeds
from bitesurv.surveillance.regions.names import readable_names
from bitesurv.surveillance.regions.towns import nearest_towns
from bitesurv.surveillance.workspace import Workspace

SCRIPTS = ("words", "map", "crews")


def render_crews(workspace: Workspace, choropleth: Choropleth) -> str:
    """Returns the page's HTML, with the places drawn over the outlines of the report's map."""
    settings, words = workspace.settings, words_in(workspace.settings.report.language)
    hotspots = settings.surveillance.hotspots
    listed = workspace.table("from crew_places order by rank limit ?", hotspots.max_listed)
    towns = nearest_towns(np.asarray(listed["latitude"]), np.asarray(listed["longitude"]))
    for name, column in towns.items():
        listed = listed.append_column(name, column)
    places, clusters = listed.to_pylist(), workspace.rows("from clusters")
    significant = [cluster for cluster in clusters if cluster["is_significant"]]

    # A hexagon's name says no more than the place's own coordinates do.
    regions = workspace.table(
        "select region, latitude, longitude from regions "
        "where not getvariable('hexagons') and region in (select unnest(?::text[]))",
        [place["region"] for place in places],
    )
    names = readable_names(regions, words)

    def name_of(taxon: str) -> str:
        """Returns what a taxon, or a cluster's label, is called in the page's language."""
        is_bite = taxon == "bite"
        return words.gettext("bites") if is_bite else words.name(workspace.taxonomy.words(taxon))

    data = {
        "places": [[place["latitude"], place["longitude"]] for place in places],
        "clusters": [[x["latitude"], x["longitude"], x["radius_km"]] for x in significant],
    }
    return render_page(
        "crews.html",
        SCRIPTS,
        settings,
        choropleth,
        data,
        places=places,
        all_places=workspace.value("select count(*) from crew_places"),
        newest_on=workspace.value("select max(observed_on) from encounters where left_off is null"),
        region_names=names,
        places_by_region=Counter(names[x["region"]] for x in places if x["region"] in names),
        clusters=significant or clusters[:1],
        name_of=name_of,
        stale=stale_feeds(workspace, words),
    )
