"""Finds the region or wider area that each row of a user's table is about."""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings.surveillance import RegionSettings
from bitesurv.surveillance.regions.placing import place_points
from bitesurv.tabular import Column, Table
from bitesurv.tabular.cells import comparable

PLACE = (
    Column(
        "region",
        ("region_name", "region_id", "province", "county", "district", "nuts3", "nuts_id", "geoid"),
        required=False,
    ),
    Column("latitude", ("lat",), required=False),
    Column("longitude", ("lon", "lng", "long"), required=False),
)
# A row with one of these in place of a region is skipped.
TOTALS = ("total", "totals", "grandtotal")
# Before a name, this selects the wider area rather than a region of the same name.
ALL_OF = "all of "
MOST_SUGGESTIONS = 10


@dataclass(frozen=True, slots=True)
class Place:
    """A region, or a wider area."""

    name: str
    members: tuple[str, ...] = ()
    """The regions in a wider area. It is empty for a single region."""
    is_point: bool = False
    """Whether the row gave a point in the region, in which case it may not describe all of it."""

    @property
    def is_area(self) -> bool:
        return bool(self.members)


@dataclass(frozen=True)
class Gazetteer:
    """Looks up regions and wider areas by name, code or coordinates."""

    regions: pa.Table
    settings: RegionSettings

    def locate(self, table: Table, *, prefer_points: bool = False) -> list[Place | None]:
        """Returns each row's place, found by name, code or point, or None if it has none.

        Such a row is flagged in the table, unless it is a total. With `prefer_points`, a row that
        names a wider area and also has a point goes to the point's region.
        """
        if "region" not in table.headers and not {"latitude", "longitude"} <= table.headers.keys():
            raise InputError(
                f"{table.name} needs a column `region`, or `latitude` and `longitude`."
            )
        names = table.text("region")
        meanings = {name: self._places_called(name) for name in set(names) if name}
        named = {name: found[0] for name, found in meanings.items() if len(found) == 1}
        vague = {None, *(name for name, found in named.items() if prefer_points and found.is_area)}
        points = [None] * len(table) if vague.isdisjoint(names) else self._at_points(table)
        located = []
        for row, name, point in zip(table.rows, names, points, strict=True):
            found = point if point and name in vague else named.get(name or "")
            if not found and not name:
                table.flag(row, "region", "", "is empty, and the row has no point in a region")
            elif not found and name and comparable(name) in TOTALS:
                table.totals.add(row)
            elif not found and name:
                table.flag(row, "region", name, self._explain_mismatch(name, len(table.problems)))
            located.append(found)
        return located

    def unknown_regions(self, regions: pa.ChunkedArray) -> list[str]:
        """Returns those of the names that are not exactly the name of one of these regions."""
        return [
            name
            for name in regions.unique().to_pylist()
            if self._places_called(name) != [Place(name)]
        ]

    def _places_called(self, name: str) -> list[Place]:
        """Returns every place that a name could mean: "Mexico" is a country and one of its
        states."""
        if self.settings.h3_resolution is not None:
            import h3

            valid = (
                h3.is_valid_cell(name) and h3.get_resolution(name) == self.settings.h3_resolution
            )
            return [Place(name.lower())] if valid else []
        spelling = _normalised(name)
        for column in ("region", "code"):
            if matches := self._index[column].get(spelling):
                return [Place(name)] if name in matches else list(map(Place, matches))
        namesakes = self._index["name"].get(spelling, [])
        area = self._areas.get(spelling)
        places = list(map(Place, namesakes))
        return [*places, area] if area and list(area.members) != namesakes else places

    def _explain_mismatch(self, name: str, problems_so_far: int) -> str:
        """Tells the user why a name matches no single place, and suggests a spelling if it can."""
        if self.settings.h3_resolution is not None:
            return f"is no H3 cell of resolution {self.settings.h3_resolution}"
        if meanings := self._places_called(name):
            spelt = (ALL_OF + found.name if found.is_area else found.name for found in meanings)
            return f"could be {' or '.join(map(repr, spelt))}"
        close = []
        if problems_so_far < MOST_SUGGESTIONS:
            close = difflib.get_close_matches(_normalised(name), self._index["name"], 1, 0.8)
        return "is not a region" + (
            f". Is it {self._index['name'][close[0]][0]!r}?" if close else ""
        )

    def _at_points(self, table: Table) -> Sequence[Place | None]:
        """Returns the region at each row's coordinates, or None. The point (0, 0) is ignored."""
        found: list[Place | None] = [None] * len(table)
        points = np.array([table.latitudes("latitude"), table.longitudes("longitude")], float)
        wanted = np.flatnonzero(np.isfinite(points).all(axis=0) & points.any(axis=0))
        placement = place_points(points[0, wanted], points[1, wanted], self.regions, self.settings)
        for index, region in zip(wanted, placement.names.to_pylist(), strict=True):
            found[index] = Place(region, is_point=True) if region else None
        return found

    @cached_property
    def _areas(self) -> dict[str, Place]:
        """The wider areas by their normalised names, both with and without "all of"."""
        area_of = dict(
            zip(*self.regions.select(["region", "wider_area"]).to_pydict().values(), strict=True)
        )
        areas = {}
        for spelling, members in self._index["wider_area"].items():
            area = Place(area_of[members[0]], tuple(members))
            areas[spelling] = areas[_normalised(ALL_OF + area.name)] = area
        return areas

    @cached_property
    def _index(self) -> dict[str, dict[str, list[str]]]:
        """For each column that can name a region, the regions that each normalised value has."""
        columns = ("region", "code", "name", "wider_area")
        index: dict[str, dict[str, list[str]]] = {name: defaultdict(list) for name in columns}
        for row in self.regions.select(columns).to_pylist():
            for column in columns:
                if row[column]:
                    index[column][_normalised(row[column])].append(row["region"])
        return index


def _normalised(name: str) -> str:
    """Returns a name or code in the form in which it is compared with others.

    A numeric code loses its leading zeros, since spreadsheets drop them.
    """
    return str(int(name)) if name.isdecimal() else comparable(name) or name
