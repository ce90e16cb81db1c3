"""Building the relations of `sql/` from rows of the record, each when a query first reads it."""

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

from bitesurv.sql_graph.database import MemoryLimit, quoted, set_variables, shared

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
    """A file of `sql/`. Its first lines describe it, and its last `select` each column."""

    name: str
    text: str

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(name, _FILES[name][1].read_text("utf-8"))

    @property
    def comment(self) -> str:
        return " ".join(line.removeprefix("-- ") for line in self.text.split("\n\n")[0].split("\n"))

    @property
    def column_comments(self) -> dict[str, str]:
        return dict(_COMMENTED_COLUMN.findall(self.text.rpartition("\nselect\n")[2]))


@lru_cache(maxsize=512)
def reads(query: str) -> tuple[str, ...]:
    """The names after `from` and `join`, without the query's own. Join with those, not commas."""
    code = re.sub(r"--.*", "", query)
    own = set(re.findall(r"\b(\w+) as (?:not materialized )?\(", code))
    named = dict.fromkeys(re.findall(r"(?<!distinct )\b(?:from|join)\s+(\w+)\b(?!\()", code))
    return tuple(name for name in named if name not in own)


def _files_reading(*names: str) -> list[str]:
    """Directly or through views."""
    readers = [
        file for file in sorted(_FILES) if set(names) & set(reads(Relation.named(file).text))
    ]
    views = set(readers).intersection(_GRAPH["views"])
    return readers + (_files_reading(*views) if views else [])


class Relations:
    """Give it the record's tables as `record_<name>`, and query any relation."""

    def __init__(self, database: duckdb.DuckDBPyConnection | None = None) -> None:
        self.database = database or shared().cursor()  # a cursor's temporary tables are its own
        self.folder: Path | None = None
        self.memory = MemoryLimit(self.database)
        self._drops: dict[str, str | None] = {}  # of each relation that is there
        self._readers: dict[str, set[str]] = defaultdict(set)
        self._building: list[list[str]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def work_in(self, file: Path) -> None:
        """Builds the published relations in this new file, attached as `published`. What else
        outgrows `memory` goes to its folder. The database must be these relations' own."""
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
        self.outdate(name)
        self._register(name, columns)

    def scan(
        self, name: str, parts: Sequence[Path], schema: pa.Schema, key_columns: Sequence[str]
    ) -> None:
        """Like `put`, for a table's Parquet files, in which a later row replaces the one with its
        key. A query then reads only the columns that it needs."""
        self.outdate(name)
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
                from {name}_columns  -- it has no rows, and adds the columns that the files lack
                union all by name
                from {files}
                anti join {name}_replaced on part = file_index and position = file_row_number
            )
            """
        )
        self._drops[name] = (
            f"drop view {name}; drop table {name}_replaced; drop table {name}_columns"
        )

    def set(self, **variables: object) -> None:
        """Sets variables, which SQL reads with `getvariable`."""
        set_variables(self.database, **variables)

    def outdate(self, *names: str) -> None:
        """Drops these and all that was built from them or, without names, all that was built."""
        for name in names or [name for name in self._drops if name in _FILES or name in _STEPS]:
            self._drop(name)
            if readers := self._readers.pop(name, None):
                self.outdate(*readers)

    def execute(self, query: str, *parameters: object) -> duckdb.DuckDBPyConnection:
        self.build(*reads(query))
        return self.memory.run(lambda: self.database.execute(query, parameters))

    def table(self, query: str, *parameters: object) -> pa.Table:
        self.build(*reads(query))
        return self.memory.run(
            lambda: self.database.sql(query, params=parameters or None).to_arrow_table()
        )

    def arrays(self, query: str, *parameters: object) -> dict[str, NDArray[Any]]:
        """A query's columns. A null number becomes NaN."""
        table = self.table(query, *parameters)
        return {name: table[name].to_numpy() for name in table.column_names}

    def rows(self, query: str, *parameters: object) -> list[dict[str, Any]]:
        return list(self.table(query, *parameters).to_pylist())

    def value(self, query: str, *parameters: object) -> Any:
        rows = self.execute(query, *parameters).fetchall()
        return rows[0][0] if rows else None

    def build(self, *names: str) -> None:
        for name in names:
            self._readers[name].update(self._building[-1] if self._building else ())
            if name in self._drops or (name not in _FILES and name not in _STEPS):
                continue
            if any(name in making for making in self._building):
                raise RecursionError(f"{name} reads itself, by way of {self._building}")
            self._building.append(_GRAPH["steps"][_STEPS[name]] if name in _STEPS else [name])
            try:
                self._make(name)
            finally:
                self._building.pop()

    def use_up_staged(self) -> None:
        """Builds all that reads the largest relations, and frees the memory that those take."""
        self.build(*_files_reading(*_GRAPH["staged"]))
        for name in _GRAPH["staged"]:
            self._drop(name)

    def _make(self, name: str) -> None:
        if name in _STEPS:
            for made, columns in resolve_name(_STEPS[name])(self).items():
                self._register(made, columns)
            return
        text, kind = Relation.named(name).text, "view" if name in _GRAPH["views"] else "table"
        if self.folder and name in PUBLISHED:
            self.execute(f"create table published.{name} as {text}")
        else:
            self.execute(f"create temporary {kind} {name} as {text}")
        self._drops[name] = f"drop {kind} {name}"
        for used in set(reads(text)).intersection(_GRAPH["single_use"]):
            self._drop(used)

    def _register(self, name: str, columns: Columns) -> None:
        """NaN becomes null, as SQL ranks it above all numbers."""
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
        self._drops[name] = None

    def _drop(self, name: str) -> None:
        if name in self._drops:
            statement = self._drops.pop(name)
            self.database.execute(statement) if statement else self.database.unregister(name)
            for view in self._readers[name].intersection(_GRAPH["views"]):
                self._drop(view)


def relation(name: str, **tables: pa.Table) -> pa.Table:
    """The rows of one relation of `sql/`, or of one query in `sql/store/`, on these tables."""
    own = _SQL / "store" / f"{name}.sql"
    with Relations() as relations:
        for table, rows in tables.items():
            relations.put(table, rows)
        return relations.table(f"from {name}" if name in _FILES else own.read_text("utf-8"))
