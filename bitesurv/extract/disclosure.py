"""The published tables as an extract may show them. Every format reads these views."""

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
_SMALL_KM2_A_SQUARE_DEGREE = 2500  # a fifth of a square at the equator
_BY_REPORT = ("photos", "encounters")
_CHANGED = {
    "rekeyed": "A hash that joins this extract's tables, and no others.",
    "centre": "WGS 84, of the centre of the grid square that holds the place.",
    "uncertainty_m": "How far off the point may be, with what the grid adds.",
    "cell": "The latitude and longitude of a grid square's centre, in place of an H3 cell.",
    "licence": "A Creative Commons licence, or `other`.",
    "attribution": "The platform or publisher, without a person's name or a link.",
}


def query_named(name: str) -> str:
    return (_HERE / "queries" / f"{name}.sql").read_text("utf-8")


@contextmanager
def store_workspace(store: Store) -> Iterator[Workspace]:
    """With the store's settings, taxa and diseases, and none of its reports."""
    with Workspace() as workspace:
        load_record(workspace, store, [RUNS, TAXA, DISEASES])
        yield workspace


def require_current(database: duckdb.DuckDBPyConnection, store: Store) -> None:
    """The tables of an earlier release lack some of today's."""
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
class Disclosed:
    """Each table is the view `shown_<name>` of `database`."""

    store: Store
    database: duckdb.DuckDBPyConnection
    detail: Detail
    is_demo: bool
    comments: dict[str, dict[str, str]]
    """Of each table, the columns that are shown, and what they mean."""

    def batches(self, query: str, table: str) -> pa.RecordBatchReader:
        """A query's rows, a few at a time. Columns get the comments that they have in `table`."""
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
            try:
                yield from (pa.record_batch(batch.columns, schema=schema) for batch in reader)
            except OSError as error:  # Arrow's word for any of DuckDB's errors, damage included
                raise duckdb.IOException(str(error)) from error

        return pa.RecordBatchReader.from_batches(schema, batches())

    def count(self, relation: str) -> int:
        [(count,)] = self.database.execute(f"select count(*) from {relation}").fetchall()
        return int(count)


@contextmanager
def disclosed(store: Store, detail: Detail) -> Iterator[Disclosed]:
    with published_tables(store) as database, store_workspace(store) as workspace:
        require_current(database, store)
        settings = workspace.settings
        tables = Disclosed(store, database, detail, settings.report.drawn_data, {})
        set_variables(
            database,
            grid=detail.grid,
            # It is as secret as the exact places, and whoever may read those can read it.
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
        _name_licences(database)
        if detail.grid:
            database.register("grid_hotspots", _hotspots_on_the_grid(database, workspace))
        for name in PUBLISHED:
            if detail.identifying or name in (*RULES["totals"], *RULES["columns"]):
                tables.comments[name] = _show(database, name, detail)
        yield tables


def _show(database: duckdb.DuckDBPyConnection, table: str, detail: Detail) -> dict[str, str]:
    """Makes the table's view, and returns its columns' comments."""
    comments = Relation.named(table).column_comments
    if not detail.identifying and table in RULES["columns"]:
        comments = {name: comments[name] for name in comments if name in RULES["columns"][table]}
    source, changes = table, {} if detail.identifying else _without_people(table)
    if detail.grid:
        comments = {name: comments[name] for name in comments if name not in RULES["placing"]}
        changes |= _coarsened(table)
        if table == "hotspots":
            source = "grid_hotspots"
        elif "region" in comments and table not in _BY_REPORT:
            source += f" where {_coarse_rows(table)}"
    values = []
    for name in comments:
        value, comment = changes.get(name, (f'"{name}"', None))
        values.append(f'{value} as "{name}"')
        comments[name] = comment or comments[name]
    view = f"select {', '.join(values)} from {source}"
    database.execute(f"create temporary view shown_{table} as {view}")
    return comments


def _without_people(table: str) -> dict[str, tuple[str, str | None]]:
    """The SQL and the comment of each column that changes."""
    changes: dict[str, tuple[str, str | None]] = {
        name: (f"rekeyed({name})", _CHANGED["rekeyed"]) for name in RULES["rekeyed"]
    }
    if table == "photos":
        named = "(select name from licence_names where given = licence)"
        changes["licence"] = named, _CHANGED["licence"]
        changes["attribution"] = "credit(platform, attribution, report_id)", _CHANGED["attribution"]
    return changes


def _coarsened(table: str) -> dict[str, tuple[str, str | None]]:
    is_small = "region in (select region from small_regions)"
    region = f"if({is_small}, null, region)", "As in `regions`. Also null for a small one."
    if table in _BY_REPORT:
        widened = "if(latitude is null, null, widened(uncertainty_m))"
        return {
            "latitude": ("centre(latitude, 90)", _CHANGED["centre"]),
            "longitude": ("centre(longitude, 180)", _CHANGED["centre"]),
            "uncertainty_m": (widened, _CHANGED["uncertainty_m"]),
            "region": region,
        }
    if table == "hotspots":
        return {"cell": ("cell", _CHANGED["cell"]), "region": region}
    if table == "regions":  # a gap in the numbers would say which cells a hidden one lies between
        return {"region_number": ("row_number() over (order by region_number) - 1", None)}
    return {"reports": (f"if({is_small}, null, reports)", None)} if table == "risk" else {}


def _coarse_rows(table: str) -> str:
    """A small region keeps its outline, its traps, and its scores, which pool several people."""
    regions = "hidden_regions" if table in ("regions", "trap_counts") else "small_regions"
    shown = f"region is null or region not in (select region from {regions})"
    return f"{shown} or score is not null" if table == "risk" else shown


def _name_licences(database: duckdb.DuckDBPyConnection) -> None:
    """A licence in free text may name its holder."""
    rows = database.execute("select distinct licence from photos where licence != ''").fetchall()
    given = pa.array([licence for (licence,) in rows], pa.string())
    names = pa.array([licence_name(licence) for (licence,) in rows], pa.string())
    database.register("given_licences", pa.table({"given": given, "spelt": names}))
    database.execute(
        "create temporary table licence_names as select given, if(regexp_full_match(spelt, "
        r"'CC(0|-BY(-NC)?(-SA|-ND)?)(-\d\.\d)?'), spelt, 'other') as name from given_licences"
    )


def _hotspots_on_the_grid(database: duckdb.DuckDBPyConnection, workspace: Workspace) -> pa.Table:
    """Counted afresh: where a cell and a square overlap would place a report finer than either."""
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
            corner_m() as radius_m
        from (select distinct latitude, longitude {recent})
    """
    workspace.put("point_cells", database.sql(squares).to_arrow_table())
    return workspace.table("from hotspots")
