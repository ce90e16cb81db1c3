"""Makes views of the published tables that hide what an extract must not give away: people, and
exact places. Every format of extract is written from these views."""

import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources

import duckdb
import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.extract.options import Detail
from bitesurv.intake.rows import licence_name
from bitesurv.platforms import DARWIN_CORE, OWN_PLATFORMS, PLATFORMS
from bitesurv.sql_graph.database import set_variables
from bitesurv.sql_graph.relations import PUBLISHED, Relation
from bitesurv.store.published import published_tables
from bitesurv.store.record.commits import Store
from bitesurv.store.record.reference_schemas import DISEASES, TAXA
from bitesurv.store.record.schemas import KEY_CHECK, RUNS
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.workspace import Workspace

_HERE = resources.files("bitesurv.extract")
RULES = tomllib.loads((_HERE / "disclosure.toml").read_text("utf-8"))

_BATCH_ROWS = 65_536
# A region is small if it has under a fifth of the area of a grid square at the equator.
_SMALL_KM2_A_SQUARE_DEGREE = 2500
_TABLES_OF_REPORTS = ("photos", "encounters")
_CHANGED_COMMENTS = {
    "rekeyed": "A hash that joins this extract's tables, and no others.",
    "centre": "WGS 84, of the centre of the grid square that holds the place.",
    "uncertainty_m": "How far off the point may be, with what the grid adds.",
    "cell": "The latitude and longitude of a grid square's centre, in place of an H3 cell.",
    "licence": "A Creative Commons licence, or `other`.",
    "attribution": "The platform or publisher, without a person's name or a link.",
}


def query_named(name: str) -> str:
    """Returns the SQL in the file of this name in `queries/`."""
    return (_HERE / "queries" / f"{name}.sql").read_text("utf-8")


@contextmanager
def store_workspace(store: Store) -> Iterator[Workspace]:
    """Opens a workspace with the store's settings, taxa and diseases, and none of its reports."""
    with Workspace() as workspace:
        load_record(workspace, store, [RUNS, TAXA, DISEASES])
        yield workspace


def require_current(database: duckdb.DuckDBPyConnection, store: Store) -> None:
    """Raises `InputError` if the tables lack any of today's columns, as those that an earlier
    release built do."""
    present = set(
        database.execute("select table_name, column_name from duckdb_columns()").fetchall()
    )
    for name in PUBLISHED:
        if any((name, column) not in present for column in Relation.named(name).column_comments):
            raise InputError(
                f"An earlier release built the tables in {store.files.url()}. "
                "`bitesurv report` builds them again."
            )


@dataclass(frozen=True)
class DisclosedTables:
    """The published tables as an extract may show them. Each is the view `shown_<name>` in
    `database`."""

    store: Store
    database: duckdb.DuckDBPyConnection
    detail: Detail
    is_demo: bool
    comments: dict[str, dict[str, str]]
    """For each table, the columns that are shown and what they mean."""

    def batches(self, query: str, table: str) -> pa.RecordBatchReader:
        """Returns a query's rows in batches. Columns get the comments that they have in `table`."""
        reader, comments = (
            self.database.sql(query).to_arrow_reader(_BATCH_ROWS),
            self.comments[table],
        )
        fields = [
            field.with_metadata({"description": comments[field.name]})
            if field.name in comments
            else field
            for field in reader.schema
        ]
        schema = pa.schema(fields)

        def batches() -> Iterator[pa.RecordBatch]:
            """Yields the batches under the schema that has the comments."""
            try:
                yield from (pa.record_batch(batch.columns, schema=schema) for batch in reader)
            # Arrow raises any of DuckDB's errors as an `OSError`, even one about a damaged file.
            except OSError as error:
                raise duckdb.IOException(str(error)) from error

        return pa.RecordBatchReader.from_batches(schema, batches())

    def count(self, relation: str) -> int:
        """Returns the number of rows in a table, or in any SQL that can follow `from`."""
        [(count,)] = self.database.execute(f"select count(*) from {relation}").fetchall()
        return int(count)


@contextmanager
def open_disclosed(store: Store, detail: Detail) -> Iterator[DisclosedTables]:
    """Opens the published tables, with a view of each that shows only as much as `detail`
    allows."""
    with published_tables(store) as database, store_workspace(store) as workspace:
        require_current(database, store)
        settings = workspace.settings
        tables = DisclosedTables(store, database, detail, settings.report.drawn_data, {})
        set_variables(
            database,
            grid=detail.grid,
            # The digest is as secret as the exact places: only those who may read them can read it.
            secret="".join(store.read(KEY_CHECK)["digest"].to_pylist()),
            min_area_km2=detail.grid
            and max(settings.report.min_area_km2, _SMALL_KM2_A_SQUARE_DEGREE * detail.grid**2),
            hexagons=settings.surveillance.regions.h3_resolution is not None,
            min_reporters=settings.surveillance.min_reporters,
            own_platforms=list(OWN_PLATFORMS),
            darwin_core=list(DARWIN_CORE),
            credited_platforms=[platform.name for platform in PLATFORMS if platform.credit],
            credits=[platform.credit for platform in PLATFORMS if platform.credit],
        )
        database.execute(query_named("disclosure"))
        _create_licence_names(database)
        if detail.grid:
            database.register("grid_hotspots", _hotspots_on_the_grid(database, workspace))
        kept = [
            *RULES["totals"],
            *RULES["columns"],
            *([] if detail.grid else RULES["placing_tables"]),
        ]
        for name in PUBLISHED:
            if detail.identifying or name in kept:
                tables.comments[name] = _create_view(database, name, detail)
        yield tables


def _create_view(database: duckdb.DuckDBPyConnection, table: str, detail: Detail) -> dict[str, str]:
    """Creates the view `shown_<table>`, and returns the comments of its columns."""
    comments = Relation.named(table).column_comments
    if not detail.identifying and table in RULES["columns"]:
        comments = {name: comments[name] for name in comments if name in RULES["columns"][table]}
    source, changes = table, {} if detail.identifying else _columns_without_people(table)
    if detail.grid:
        comments = {name: comments[name] for name in comments if name not in RULES["placing"]}
        changes |= _columns_on_the_grid(table)
        if table == "hotspots":
            source = "grid_hotspots"
        elif "region" in comments and table not in _TABLES_OF_REPORTS:
            source += f" where {_small_region_filter(table)}"
    values = []
    for name in comments:
        value, comment = changes.get(name, (f'"{name}"', None))
        values.append(f'{value} as "{name}"')
        comments[name] = comment or comments[name]
    view = f"select {', '.join(values)} from {source}"
    database.execute(f"create temporary view shown_{table} as {view}")
    return comments


def _columns_without_people(table: str) -> dict[str, tuple[str, str | None]]:
    """Returns the SQL and the new comment of each column that must change so that it leads to no
    person."""
    changes: dict[str, tuple[str, str | None]] = {
        name: (f"rekeyed({name})", _CHANGED_COMMENTS["rekeyed"]) for name in RULES["rekeyed"]
    }
    if table == "photos":
        named = "(select name from licence_names where given = licence)"
        changes["licence"] = named, _CHANGED_COMMENTS["licence"]
        changes["attribution"] = (
            "credit(platform, attribution, report_id)",
            _CHANGED_COMMENTS["attribution"],
        )
    return changes


def _columns_on_the_grid(table: str) -> dict[str, tuple[str, str | None]]:
    """Returns the SQL and the new comment of each column that must change so that it gives no place
    finer than the grid. A comment of None leaves the column's own."""
    is_small = "region in (select region from small_regions)"
    region = f"if({is_small}, null, region)", "As in `regions`. Also null for a small one."
    if table in _TABLES_OF_REPORTS:
        widened = "if(latitude is null, null, widened(uncertainty_m))"
        return {
            "latitude": ("centre(latitude, 90)", _CHANGED_COMMENTS["centre"]),
            "longitude": ("centre(longitude, 180)", _CHANGED_COMMENTS["centre"]),
            "uncertainty_m": (widened, _CHANGED_COMMENTS["uncertainty_m"]),
            "region": region,
        }
    if table == "alerts":
        return {"message": ("replace(message, coalesce(' ' || cluster_note, ''), '')", None)}
    if table == "hotspots":
        return {"cell": ("cell", _CHANGED_COMMENTS["cell"]), "region": region}
    # Regions are numbered again, since a gap would say which cells a hidden one lies between.
    if table == "regions":
        return {"region_number": ("row_number() over (order by region_number) - 1", None)}
    return {"reports": (f"if({is_small}, null, reports)", None)} if table == "risk" else {}


def _small_region_filter(table: str) -> str:
    """Returns the SQL condition that drops a table's rows about small regions. Such a region keeps
    its scores, which pool several people, and its outline and traps unless it is in
    `hidden_regions`."""
    regions = "hidden_regions" if table in ("regions", "trap_counts") else "small_regions"
    shown = f"region is null or region not in (select region from {regions})"
    return f"{shown} or score is not null" if table == "risk" else shown


def _create_licence_names(database: duckdb.DuckDBPyConnection) -> None:
    """Creates the table `licence_names`, which maps each licence as it was given to a Creative
    Commons name or to `other`. The text as given may name its holder, so it is not shown."""
    rows = database.execute(
        "select distinct unnest([licence, record_licence]) from photos where licence != ''"
    ).fetchall()
    given = pa.array([licence for (licence,) in rows], pa.string())
    names = pa.array([licence_name(licence) for (licence,) in rows], pa.string())
    database.register("given_licences", pa.table({"given": given, "spelt": names}))
    database.execute(
        "create temporary table licence_names as select given, if(regexp_full_match(spelt, "
        r"'CC(0|-BY(-NC)?(-SA|-ND)?)(-\d\.\d)?'), spelt, 'other') as name from given_licences"
    )


def _hotspots_on_the_grid(database: duckdb.DuckDBPyConnection, workspace: Workspace) -> pa.Table:
    """Returns the hotspots counted again in grid squares. If the published H3 cells were used, the
    overlap of a cell and a square would place a report more finely than either does."""
    days = 7 * workspace.settings.surveillance.hotspots.weeks
    newest = "select max(observed_on) from encounters where left_off is null"
    recent = f"from encounters where observed_on >= ({newest}) - {days}"
    workspace.put("encounters", database.sql(recent).to_arrow_table())
    squares = f"""
        select
            *,
            centre(latitude, 90) as centre_latitude,
            centre(longitude, 180) as centre_longitude,
            centre_latitude || ',' || centre_longitude as cell,
            corner_m() as radius_m,
            null::text as place,
            null::double as place_km
        from (select distinct latitude, longitude {recent})
    """
    workspace.put("point_cells", database.sql(squares).to_arrow_table())
    return workspace.table("from hotspots")
