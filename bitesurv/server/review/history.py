"""The decisions so far, and those on which reviewers disagree."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import duckdb
from pydantic import Field

from bitesurv.errors import InputError
from bitesurv.filesystems.layout import DATABASE
from bitesurv.server.problems import Described
from bitesurv.server.review.decisions import Review, Text, standing
from bitesurv.server.tables import open_tables, query
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import REVIEWS


class HistoryRequest(Described):
    disputed: bool = False
    """Only decisions on which reviewers disagree, with each report's together."""
    reviewer: Text | None = None
    """Only this reviewer's."""
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=25, ge=1, le=200)


class Entry(Review):
    report: str
    """The same for all decisions on one report."""
    sha256: str | None
    file: str
    report_id: str | None
    region: str | None
    observed_on: date | None
    replaced: bool
    """A later decision holds in its place."""
    disputed: bool


class Tally(Described):
    decisions: int
    """All that were not withdrawn."""
    disagreements: int
    """Reports on which reviewers disagree."""


class History(Tally):
    entries: list[Entry]
    total: int
    """The entries on all pages."""


@contextmanager
def tables_with_decisions(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """The published tables, with `standing` and `decided` as the record has them now."""
    if not store.files.exists(DATABASE):
        raise InputError("This store has no tables yet. Run a night, or rebuild the tables.")
    reviews = store.read(REVIEWS)
    with open_tables(store) as database:
        database.register("reviews", reviews)
        database.register("standing", standing(reviews))
        database.execute(f"create temporary table decided as {query('decided')}")
        yield database


def tally(database: duckdb.DuckDBPyConnection) -> dict[str, int]:
    [(decisions, disagreements)] = database.sql(
        "select count(*), count(distinct report) filter (disputed) from decided"
    ).fetchall()
    return {"decisions": decisions, "disagreements": disagreements}


def history(store: Store, wanted: HistoryRequest) -> History:
    with tables_with_decisions(store) as database:
        filters = wanted.model_dump(include={"disputed", "reviewer"})
        chosen = database.sql(query("history"), params=filters).to_arrow_table()
        page = chosen.slice(min(wanted.offset, len(chosen)), wanted.limit).to_pylist()
        entries = [Entry.model_validate(row) for row in page]
        return History(entries=entries, total=len(chosen), **tally(database))
