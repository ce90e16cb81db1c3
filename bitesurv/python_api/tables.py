"""`bitesurv.open`."""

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

_SHAPES = ("BLOB", "GEOMETRY")


class Tables:
    """A store's published tables. Each call reads the latest night, and holds nothing open.

    Calls raise `InputError` for a wrong name or query, `DamagedError` for a damaged store, and
    `IncompleteError` where the storage can't be read.
    """

    def __init__(self, store: Location) -> None:
        with _storage_faults():
            self._store = require_store(os.fspath(store))

    def __repr__(self) -> str:
        return f"bitesurv.open({self._store.files.url()!r})"

    @property
    def names(self) -> list[str]:
        """Of the tables."""
        with self._database() as database:
            return _names(database)

    def table(self, name: str) -> pd.DataFrame:
        """One whole table. With outlines or coordinates, it is a `GeoDataFrame`."""
        with self._database() as database:
            if name not in (names := _names(database)):
                raise InputError(f"There is no table {name!r}. There are: {', '.join(names)}.")
            frame = database.table(name).df()
        if has_points(frame.columns):
            points = wkb_points(frame["latitude"].to_numpy(), frame["longitude"].to_numpy())
            frame[GEOMETRY] = points.to_numpy(zero_copy_only=False)
        return _with_shapes(frame)

    def sql(
        self, query: str, parameters: Sequence[object] | Mapping[str, object] | None = None
    ) -> pd.DataFrame:
        """A query in DuckDB's SQL, whose `?` or `$name` the parameters fill. With a column
        `geometry`, its result is a `GeoDataFrame`."""
        with self._database() as database:
            if not database.extract_statements(query):
                raise InputError("The query is empty.")
            result = database.execute(query, parameters)
            kinds = {column[0]: str(column[1]) for column in result.description or ()}
            frame = result.df()
        return _with_shapes(frame) if kinds.get(GEOMETRY, "").startswith(_SHAPES) else frame

    def map(
        self,
        disease: str | None = None,
        period: date | str | None = None,
        *,
        tiles: str | None = None,
    ) -> "folium.Map":
        """The level of exposure in each region, with small counts held back as in the report.

        `period` is a day in it or its name, such as `2024-W32`, and by default the latest.
        The map needs no network, unless `tiles` names a background such as `OpenStreetMap`.
        """
        from bitesurv.python_api.risk_map import risk_map

        with self._database() as database:
            return risk_map(self._store, database, disease, period, tiles)

    @contextmanager
    def _database(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with _storage_faults(), published_tables(self._store) as database:
            yield database


def open(store: Location) -> Tables:
    """The published tables of a store, which is a folder or an s3:// address."""
    return Tables(store)


@contextmanager
def _storage_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IncompleteError(f"The store can't be read: {error}") from error


def _names(database: duckdb.DuckDBPyConnection) -> list[str]:
    return [name for (name,) in database.execute("show tables").fetchall()]


def _with_shapes(frame: pd.DataFrame) -> pd.DataFrame:
    if GEOMETRY not in frame:
        return frame
    cells = [
        bytes(cell) if isinstance(cell, bytes | bytearray) else None for cell in frame[GEOMETRY]
    ]
    shapes = gpd.GeoSeries.from_wkb(cells, index=frame.index, crs="EPSG:4326")
    return gpd.GeoDataFrame(frame.assign(**{GEOMETRY: shapes}))
