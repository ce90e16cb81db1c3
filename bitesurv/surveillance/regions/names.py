"""Names regions for readers, in their language. The tables keep their own names."""

import h3
import numpy as np
import pyarrow as pa

from bitesurv.language.words import Words
from bitesurv.settings.surveillance import RegionSettings
from bitesurv.surveillance.regions.placing import place_points
from bitesurv.surveillance.regions.world import world_regions


def readable_names(regions: pa.Table, words: Words) -> dict[str, str]:
    """Returns the name to show for each of these rows of `regions`, by its name in the tables.

    A country is translated. An H3 cell is named by the province around it, and by its centre.
    """
    names = {name: name for name in regions["region"].to_pylist()}
    if names and not words.is_english:
        bundled = names.keys() & world_regions()["region"].to_pylist()
        names |= {name: with_country_translated(name, words) for name in bundled}
    cells = regions.filter(pa.array([_is_cell(name) for name in names], pa.bool_()))
    if len(cells):
        columns = (cells[name].to_pylist() for name in ("region", "latitude", "longitude"))
        for province, cell, *centre in zip(provinces_of(cells), *columns, strict=True):
            place = with_country_translated(province or words.gettext("Off the coast"), words)
            names[cell] = "{} ({:.3f}, {:.3f})".format(place, *centre)
    return names


def _is_cell(name: str) -> bool:
    return len(name) == 15 and bool(h3.is_valid_cell(name))


def provinces_of(regions: pa.Table) -> list[str | None]:
    """Returns the bundled region in which each row's latitude and longitude lie, if any."""
    latitude, longitude = (np.asarray(regions[name]) for name in ("latitude", "longitude"))
    placed = place_points(latitude, longitude, world_regions(), RegionSettings())
    return list(placed.names.to_pylist())


def with_country_translated(name: str, words: Words) -> str:
    """Translates the country in a name such as "Barcelona, Spain"."""
    place, comma, country = name.rpartition(", ")
    return f"{place}, {words.country(country)}" if comma else name
