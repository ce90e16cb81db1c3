"""Finds the region or wider area that each row of a user's table is about."""

import difflib
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from bitesurv.settings.surveillance import RegionSettings
from bitesurv.surveillance.regions.placing import place_points
from bitesurv.tabular import Column, Table
from bitesurv.tabular.cells import comparable

PLACE = (
    Column(
        "region",
        ("region_name", "region_id", "province", "county", "district", "nuts3", "nuts_id", "geoid"),
        required=False,
        fallbacks=("fips", "fips_code", "county_name"),
    ),
    Column("area", required=False, fallbacks=("wider_area", "state", "state_name", "country")),
    Column("latitude", ("lat",), required=False, fallbacks=("decimal_latitude",)),
    Column("longitude", ("lon", "lng", "long"), required=False, fallbacks=("decimal_longitude",)),
)
# A row with one of these in place of a region is skipped.
TOTALS = ("total", "totals", "grandtotal")
# Before a name, this selects the wider area rather than a region of the same name.
ALL_OF = "all of "
MOST_SUGGESTIONS = 10
_OUTSIDE = "and the row's longitude lie in none of the regions"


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

    def holds(self, region: "Place") -> bool:
        """Says whether this place is that region, or the wider area around it."""
        return region.name in (self.members or [self.name])


@dataclass(frozen=True)
class Gazetteer:
    """Looks up regions and wider areas by name, code or coordinates."""

    regions: pa.Table
    settings: RegionSettings

    def locate(self, table: Table, *, prefer_points: bool = False) -> list[Place | None]:
        """Returns each row's place, found by its point or else by name or code, or None.

        A row without a place is flagged in the table, unless it is a total. A row that names a
        wider area stays with it if its point lies there, unless `prefer_points` is set.
        """
        given = list(zip(table.text("region"), table.text("area"), strict=True))
        meanings = {(name, area): self._places_in(name, area) for name, area in set(given) if name}
        points, located, moved = self._at_points(table), [], []
        faults: dict[tuple[str | None, str | None], str] = {}
        for index, (row, (name, area)) in enumerate(zip(table.rows, given, strict=True)):
            named = meanings[name, area] if name else []
            found = named[0] if len(named) == 1 else None
            if name and not named and comparable(name) in TOTALS:
                table.totals.add(row)
            elif index not in points:
                if not found:
                    if (name, area) not in faults:
                        faults[name, area] = self._explain_mismatch(name, area, len(faults))
                    table.flag(row, "region", name or "", faults[name, area])
            elif not (point := points[index]):
                table.flag(row, "latitude", table.cells("latitude")[index], _OUTSIDE)
            elif not (found and found.holds(point)) or (found.is_area and prefer_points):
                if found and not found.holds(point) and "region" in table.positions:
                    moved.append(f"row {row} names {found.name!r}, and lies in {point.name!r}")
                found = point
            located.append(found)
        if moved:
            table.notes.append(f"The point wins over the name in {len(moved):,} rows: {moved[0]}.")
        return located

    def knows(self, name: str) -> bool:
        """Says whether a text, other than a number, names some region or wider area."""
        return not name.isdecimal() and bool(self._places_called(name))

    @cached_property
    def latitudes(self) -> dict[str, float]:
        """The latitude of each region, and for each wider area the one nearest the equator."""
        rows = self.regions.select(["region", "wider_area", "latitude"]).to_pylist()
        rows.sort(key=lambda row: -abs(row["latitude"]))
        return {row[name]: row["latitude"] for name in ("wider_area", "region") for row in rows}

    def unknown_regions(self, regions: pa.ChunkedArray) -> list[str]:
        """Returns those of the names that are not exactly the name of one of these regions."""
        return [
            name
            for name in regions.unique().to_pylist()
            if self._places_called(name) != [Place(name)]
        ]

    def _places_in(self, name: str, area: str | None) -> list[Place]:
        """Returns the places that a name could mean, in a row that may name its wider area too."""
        places, around = self._places_called(name), self._places_called(area) if area else []
        inside = [p for p in places if p in around or any(each.holds(p) for each in around)]
        # In a file of counties, a state's name may match only a county, which rules nothing out.
        is_sure = any(each.is_area or self.regions["bundled"][0].as_py() for each in around)
        return inside if inside or is_sure else places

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

    def _explain_mismatch(self, name: str | None, area: str | None, problems_so_far: int) -> str:
        """Tells the user why a name matches no single place, and suggests a spelling if it can."""
        if not name:
            return "is empty, and the row has no point in a region"
        if self.settings.h3_resolution is not None:
            return f"is no H3 cell of resolution {self.settings.h3_resolution}"
        if not (meanings := self._places_in(name, area)) and self._places_called(name):
            return f"is no region in {area!r}"
        if meanings:
            spelt = (ALL_OF + found.name if found.is_area else found.name for found in meanings)
            return f"could be {' or '.join(map(repr, spelt))}"
        close = []
        if problems_so_far < MOST_SUGGESTIONS:
            close = difflib.get_close_matches(_normalised(name), self._index["name"], 1, 0.8)
        return "is not a region" + (
            f". Is it {self._index['name'][close[0]][0]!r}?" if close else ""
        )

    def _at_points(self, table: Table) -> dict[int, Place | None]:
        """Returns the region, or None, at each row's point, by the index of each row that has one.

        The point (0, 0) is no point.
        """
        points = np.array([table.latitudes("latitude"), table.longitudes("longitude")], float)
        given = np.flatnonzero(np.isfinite(points).all(axis=0) & points.any(axis=0))
        if not len(given):
            return {}
        placement = place_points(points[0, given], points[1, given], self.regions, self.settings)
        regions = placement.names.to_pylist()
        places = {region: Place(region, is_point=True) for region in set(regions) if region}
        return dict(zip(given.tolist(), map(places.get, regions), strict=True))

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
