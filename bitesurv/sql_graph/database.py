"""Starts DuckDB, and keeps it within a limit of memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import duckdb

_MB_A_THREAD = 200  # Each thread needs buffers of its own, which can't spill to disk.

T = TypeVar("T")


def connect() -> duckdb.DuckDBPyConnection:
    """Opens an in-memory DuckDB database that fetches no extension and writes no file."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
        }
    )
    database.execute("set enable_progress_bar = false")
    return database


# One database is reused, since starting DuckDB takes longer than most of the store's queries do.
shared_database = cache(connect)


def set_variables(database: duckdb.DuckDBPyConnection, **variables: object) -> None:
    """Sets variables, which SQL reads with `getvariable`."""
    for name, value in variables.items():
        database.execute(f"set variable {name} = ?", [value])


def quoted(text: object) -> str:
    """Returns the text as an SQL string literal, for the statements that take no parameters."""
    return "'" + str(text).replace("'", "''") + "'"


@dataclass
class MemoryLimit:
    """Limits a database's memory, and its threads to as many as that memory allows.

    Until `set` is called, DuckDB's default holds: most of the machine's or container's memory.
    """

    database: duckdb.DuckDBPyConnection
    _megabytes: int = 0
    _most_megabytes: int = 0
    _cores: int = 0

    is_small: bool = False
    """Whether there are so few rows that more threads than one would only wait on each other."""

    def set(self, megabytes: int) -> None:
        """Sets the limit, never above DuckDB's default, and a number of threads that fits it."""
        if not self._cores:
            [(self._most_megabytes, self._cores)] = self.database.execute(
                "select parse_formatted_bytes(current_setting('memory_limit')) // 1_000_000, "
                "current_setting('threads')"
            ).fetchall()
        self._megabytes = min(megabytes, self._most_megabytes)
        threads = 1 if self.is_small else min(self._cores, max(1, self._megabytes // _MB_A_THREAD))
        self.database.execute(f"set memory_limit = '{self._megabytes}MB'; set threads = {threads}")

    def run(self, query: Callable[[], T]) -> T:
        """Runs a query, and tries it again with double the limit whenever it runs out of memory.

        A few of DuckDB's operators can't spill to disk. At DuckDB's default limit, the error is
        raised.
        """
        while True:
            try:
                return query()
            except duckdb.OutOfMemoryException:
                if self._megabytes == self._most_megabytes:
                    raise
                self.set(2 * self._megabytes)
