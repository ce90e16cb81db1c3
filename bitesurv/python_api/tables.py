"""Provides `bitesurv.open`, which reads a store's published tables as data frames and maps."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from typing import TYPE_CHECKING

import duckdb
import geopandas as gpd
import pandas as pd

from bitesurv.errors import IncompleteError, InputError
from bitesurv.extract.geometry import GEOMETRY, has_points, wkb_points
from bitesurv.python_api.child import Location
from bitesurv.store.opening import require_store
from bitesurv.store.published import published_tables

if TYPE_CHECKING:
    import folium

_GEOMETRY_TYPES = ("BLOB", "GEOMETRY")


class Tables:
    """A store's published tables. Each call reads the latest night, and holds nothing open.

    Calls raise `InputError` for a wrong name or query, `DamagedError` for a damaged store, and
    `IncompleteError` where the storage can't be read.
    """

    def __init__(self, store: Location) -> None:
        with _storage_errors_as_incomplete():
            self._store = require_store(os.fspath(store))

    def __repr__(self) -> str:
        return f"bitesurv.open({self._store.files.url()!r})"

    @property
    def names(self) -> list[str]:
        """The names of the published tables."""
        with self._database() as database:
            return _table_names(database)

    def table(self, name: str) -> pd.DataFrame:
        """Returns one whole table. One with outlines or coordinates is a `GeoDataFrame`."""
        with self._database() as database:
            if name not in (names := _table_names(database)):
                raise InputError(f"There is no table {name!r}. There are: {', '.join(names)}.")
            frame = database.table(name).df()
        if has_points(frame.columns):
            points = wkb_points(frame["latitude"].to_numpy(), frame["longitude"].to_numpy())
            frame[GEOMETRY] = points.to_numpy(zero_copy_only=False)
        return _as_geodataframe(frame)

    def sql(
        self, query: str, parameters: Sequence[object] | Mapping[str, object] | None = None
    ) -> pd.DataFrame:
        """Returns the result of a query in DuckDB's SQL, in which the parameters fill `?` or
        `$name`. A result with a column `geometry` is a `GeoDataFrame`."""
        with self._database() as database:
            if not database.extract_statements(query):
                raise InputError("The query is empty.")
            result = database.execute(query, parameters)
            kinds = {column[0]: str(column[1]) for column in result.description or ()}
            frame = result.df()
        return (
            _as_geodataframe(frame)
            if kinds.get(GEOMETRY, "").startswith(_GEOMETRY_TYPES)
            else frame
        )

    def map(
        self,
        disease: str | None = None,
        period: date | str | None = None,
        *,
        tiles: str | None = None,
    ) -> "folium.Map":
        """Returns a map of each region's level of exposure, with small counts held back as on the
        map page.

        `period` is a day in the period or its name, such as `2024-W32`, and by default the latest.
        The default `disease` is the one with the most scores in that period.
        The map needs no network, unless `tiles` names a background such as `OpenStreetMap`.
        """
        from bitesurv.python_api.risk_map import risk_map

        with self._database() as database:
            return risk_map(self._store, database, disease, period, tiles)

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Opens the latest published tables for the length of one call."""
        with _storage_errors_as_incomplete(), published_tables(self._store) as database:
            yield database


def open(store: Location) -> Tables:
    """Opens the published tables of a store, which is a folder or an s3:// address."""
    return Tables(store)


@contextmanager
def _storage_errors_as_incomplete() -> Iterator[None]:
    """Turns an `OSError` into the `IncompleteError` that the API promises for failing storage."""
    try:
        yield
    except OSError as error:
        raise IncompleteError(f"The store can't be read: {error}") from error


def _table_names(database: duckdb.DuckDBPyConnection) -> list[str]:
    return [name for (name,) in database.execute("show tables").fetchall()]


def _as_geodataframe(frame: pd.DataFrame) -> pd.DataFrame:
    """Returns a `GeoDataFrame` if the frame has WKB in a column `geometry`, or else the frame."""
    if GEOMETRY not in frame:
        return frame
    cells = [
        bytes(cell) if isinstance(cell, bytes | bytearray) else None for cell in frame[GEOMETRY]
    ]
    shapes = gpd.GeoSeries.from_wkb(cells, index=frame.index, crs="EPSG:4326")
    return gpd.GeoDataFrame(frame.assign(**{GEOMETRY: shapes}))
