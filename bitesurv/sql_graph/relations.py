"""Builds the relations of `sql/` from the record's rows, each when a query first reads it.

A relation is a table or view. It is defined by one SQL file, or by a Python step that
`sql/graph.toml` lists.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self, TypeAlias

import duckdb
import pyarrow as pa
from numpy.typing import NDArray

from bitesurv.sql_graph.database import MemoryLimit, quoted, set_variables, shared_database

_SQL = resources.files("bitesurv.sql")
_GRAPH = tomllib.loads((_SQL / "graph.toml").read_text("utf-8"))
_STEPS = {name: function for function, names in _GRAPH["steps"].items() for name in names}
_FILES = {
    file.name.removesuffix(".sql"): (folder, file)
    for folder in ("staging", "intermediate", "published")
    for file in (_SQL / folder).iterdir()
    if file.name.endswith(".sql")
}
MACROS = (_SQL / "macros.sql").read_text("utf-8")
PUBLISHED = sorted(name for name, (folder, _) in _FILES.items() if folder == "published")

_COMMENTED_COLUMN = re.compile(r"(\w+),?  -- (.+)$", re.MULTILINE)

Columns: TypeAlias = pa.Table | Mapping[str, Any]


@dataclass(frozen=True)
class Relation:
    """A file of `sql/`, whose comments document the relation and its columns."""

    name: str
    text: str

    @classmethod
    def named(cls, name: str) -> Self:
        """Reads the SQL file of the relation with this name."""
        return cls(name, _FILES[name][1].read_text("utf-8"))

    @property
    def comment(self) -> str:
        """The relation's description, which is the comment at the top of its file."""
        return " ".join(line.removeprefix("-- ") for line in self.text.split("\n\n")[0].split("\n"))

    @property
    def column_comments(self) -> dict[str, str]:
        """Each column's description, which is the comment beside it in the file's last `select`."""
        return dict(_COMMENTED_COLUMN.findall(self.text.rpartition("\nselect\n")[2]))


@lru_cache(maxsize=512)
def relations_read_by(query: str) -> tuple[str, ...]:
    """Returns the relations that a query reads: the names after `from` and `join`.

    Names that the query defines itself are left out. A relation after a comma is not found, so
    queries must spell out their joins.
    """
    code = re.sub(r"--.*", "", query)
    own = set(re.findall(r"\b(\w+) as (?:not materialized )?\(", code))
    named = dict.fromkeys(re.findall(r"(?<!distinct )\b(?:from|join)\s+(\w+)\b(?!\()", code))
    return tuple(name for name in named if name not in own)


def _files_reading(*names: str) -> list[str]:
    """Returns the relations whose SQL files read any of these, directly or through views."""
    readers = [
        file
        for file in sorted(_FILES)
        if set(names) & set(relations_read_by(Relation.named(file).text))
    ]
    views = set(readers).intersection(_GRAPH["views"])
    return readers + (_files_reading(*views) if views else [])


class Relations:
    """A DuckDB connection that builds each relation of `sql/` when a query first reads it.

    Give it the record's tables as `record_<name>`, with `put` or `scan`, and then query any
    relation.
    """

    def __init__(self, database: duckdb.DuckDBPyConnection | None = None) -> None:
        # Each cursor has its own temporary tables, so users of the shared database don't collide.
        self.database = database or shared_database().cursor()
        self.folder: Path | None = None
        self.memory = MemoryLimit(self.database)
        # Each existing relation has the SQL that drops it here, or None if it is an Arrow table.
        self._drop_statements: dict[str, str | None] = {}
        self._readers: dict[str, set[str]] = defaultdict(set)
        self._building: list[list[str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def work_in(self, file: Path) -> None:
        """Makes the published relations be built in this new file, attached as `published`.

        Other data that outgrows the limit of memory spills into the file's folder. This changes the
        whole database, so it must not be the shared one.
        """
        self.folder = file.parent
        # A file that is not finished is thrown away, so it needs no write-ahead log. The old
        # storage version lets DuckDB 1.x open it.
        self.database.execute(
            f"attach {quoted(file)} as published "
            "(recovery_mode no_wal_writes, storage_version 'v1.0.0');"
            "set search_path = 'memory.main,published.main';"
            f"set temp_directory = {quoted(self.folder / 'spill')}"
        )

    def put(self, name: str, columns: Columns) -> None:
        """Gives SQL a table. What was built from an earlier one is built again when it is read."""
        self.invalidate(name)
        self._register(name, columns)

    def scan(
        self, name: str, parts: Sequence[Path], schema: pa.Schema, key_columns: Sequence[str]
    ) -> None:
        """Gives SQL a table that is stored in Parquet files, as `put` does for one in memory.

        A row in a later file replaces the one with the same key. The files are not loaded, so a
        query reads only the columns that it needs.
        """
        self.invalidate(name)
        paths, key = ", ".join(map(quoted, parts)), ", ".join(key_columns)
        columns = ", ".join(f'"{column}"' for column in schema.names)
        files = f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"
        self.database.from_arrow(schema.empty_table()).to_table(f"{name}_columns")
        self.execute(
            f"""
            create temporary table {name}_replaced as
            select file_index as part, file_row_number as position from {files}
            where hash({key}) in (select hash({key}) from {files} group by 1 having count(*) > 1)
            qualify part < max(part) over (partition by {key});

            create temporary view {name} as
            select {columns} from (
                from {name}_columns  -- This has no rows. It adds any columns that the files lack.
                union all by name
                from {files}
                anti join {name}_replaced on part = file_index and position = file_row_number
            )
            """
        )
        self._drop_statements[name] = (
            f"drop view {name}; drop table {name}_replaced; drop table {name}_columns"
        )

    def set_variables(self, **variables: object) -> None:
        """Sets variables, which SQL reads with `getvariable`."""
        set_variables(self.database, **variables)

    def invalidate(self, *names: str) -> None:
        """Drops these relations and all that were built from them, so that they are built anew.

        Without names, it drops every built relation and keeps the tables that were given.
        """
        for name in names or [
            name for name in self._drop_statements if name in _FILES or name in _STEPS
        ]:
            self._drop(name)
            if readers := self._readers.pop(name, None):
                self.invalidate(*readers)

    def execute(self, query: str, *parameters: object) -> duckdb.DuckDBPyConnection:
        """Builds the relations that a query reads, and then runs the query."""
        self.build(*relations_read_by(query))
        return self.memory.run(lambda: self.database.execute(query, parameters))

    def table(self, query: str, *parameters: object) -> pa.Table:
        """Returns a query's result as an Arrow table, after building the relations that it
        reads."""
        self.build(*relations_read_by(query))
        return self.memory.run(
            lambda: self.database.sql(query, params=parameters or None).to_arrow_table()
        )

    def arrays(self, query: str, *parameters: object) -> dict[str, NDArray[Any]]:
        """Returns a query's columns as NumPy arrays, by name. A null number becomes NaN."""
        table = self.table(query, *parameters)
        return {name: table[name].to_numpy() for name in table.column_names}

    def rows(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        """Returns a query's rows, each as a dict by the names of the columns."""
        return list(self.table(query, *parameters).to_pylist())

    def value(self, query: str, *parameters: object) -> Any:
        """Returns the first value of a query's first row, or None if there is no row."""
        rows = self.execute(query, *parameters).fetchall()
        return rows[0][0] if rows else None

    def build(self, *names: str) -> None:
        """Builds those of these relations that don't exist yet, and whatever they read.

        It also notes which relation is reading them, so that `invalidate` drops that one too.
        """
        for name in names:
            self._readers[name].update(self._building[-1] if self._building else ())
            if name in self._drop_statements or (name not in _FILES and name not in _STEPS):
                continue
            if any(name in making for making in self._building):
                raise RecursionError(f"{name} reads itself, by way of {self._building}")
            self._building.append(_GRAPH["steps"][_STEPS[name]] if name in _STEPS else [name])
            try:
                self._make(name)
            finally:
                self._building.pop()

    def build_readers_and_drop_staged(self) -> None:
        """Builds all that reads the largest relations, and then drops those to free their memory.

        They are listed as `staged` in `sql/graph.toml`.
        """
        self.build(*_files_reading(*_GRAPH["staged"]))
        for name in _GRAPH["staged"]:
            self._drop(name)

    def _make(self, name: str) -> None:
        """Creates one relation, by running its Python step or its SQL file."""
        if name in _STEPS:
            for made, columns in resolve_name(_STEPS[name])(self).items():
                self._register(made, columns)
            return
        text, kind = Relation.named(name).text, "view" if name in _GRAPH["views"] else "table"
        if self.folder and name in PUBLISHED:
            self.execute(f"create table published.{name} as {text}")
        else:
            self.execute(f"create temporary {kind} {name} as {text}")
        self._drop_statements[name] = f"drop {kind} {name}"
        for used in set(relations_read_by(text)).intersection(_GRAPH["single_use"]):
            self._drop(used)

    def _register(self, name: str, columns: Columns) -> None:
        """Makes columns in memory visible to SQL as a table.

        NaN in a NumPy array becomes null, since SQL would rank it above all numbers.
        """
        if not isinstance(columns, pa.Table):
            columns = pa.table(
                {
                    key: values
                    if isinstance(values, pa.Array)
                    else pa.array(values, from_pandas=True)
                    for key, values in columns.items()
                }
            )
        self.database.register(name, columns)
        self._drop_statements[name] = None

    def _drop(self, name: str) -> None:
        """Removes a relation from the database if it is there, along with the views that read
        it."""
        if name in self._drop_statements:
            statement = self._drop_statements.pop(name)
            self.database.execute(statement) if statement else self.database.unregister(name)
            for view in self._readers[name].intersection(_GRAPH["views"]):
                self._drop(view)


def query_relation(name: str, **tables: pa.Table) -> pa.Table:
    """Returns the rows of a relation of `sql/`, or a query in `sql/store/`, run on these tables."""
    store_query = _SQL / "store" / f"{name}.sql"
    with Relations() as relations:
        for table, rows in tables.items():
            relations.put(table, rows)
        return relations.table(f"from {name}" if name in _FILES else store_query.read_text("utf-8"))
