"""Starting DuckDB, and keeping it within a limit of memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import duckdb

_MB_A_THREAD = 200  # each needs buffers of its own, which can't spill

T = TypeVar("T")


def connect() -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB that fetches no extension and writes no file."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
    database.execute("set enable_progress_bar = false")
    return database


shared = cache(connect)  # starting DuckDB takes longer than most of the store's queries do


def set_variables(database: duckdb.DuckDBPyConnection, **variables: object) -> None:
    """Sets variables, which SQL reads with `getvariable`."""
    for name, value in variables.items():
        database.execute(f"set variable {name} = ?", [value])


def quoted(text: object) -> str:
    """As an SQL string, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@dataclass
class MemoryLimit:
    """DuckDB's own, until it is set: most of the machine's memory, or of its container's."""

    database: duckdb.DuckDBPyConnection
    _megabytes: int = 0
    _most_megabytes: int = 0
    _cores: int = 0

    is_small: bool = False
    """There are so few rows that more threads would only wait on each other."""

    def set(self, megabytes: int) -> None:
        if not self._cores:
            [(self._most_megabytes, self._cores)] = self.database.execute(
                "select parse_formatted_bytes(current_setting('memory_limit')) // 1_000_000, "
                "current_setting('threads')"
            ).fetchall()
        self._megabytes = min(megabytes, self._most_megabytes)
        threads = 1 if self.is_small else min(self._cores, max(1, self._megabytes // _MB_A_THREAD))
        self.database.execute(f"set memory_limit = '{self._megabytes}MB'; set threads = {threads}")

    def run(self, query: Callable[[], T]) -> T:
        """A few operators can't spill. Where one lacks memory, the limit is doubled."""
        while True:
            try:
                return query()
            except duckdb.OutOfMemoryException:
                if self._megabytes == self._most_megabytes:
                    raise
                self.set(2 * self._megabytes)
