"""Lists the decisions made so far, and those on which reviewers disagree."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date

import duckdb
from pydantic import Field

from bitesurv.errors import InputError
from bitesurv.filesystems.layout import DATABASE
from bitesurv.server.problems import ApiModel
from bitesurv.server.review.decisions import Named, Review, Text, standing_reviews
from bitesurv.server.tables import open_tables, query
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import REVIEWS


class HistoryRequest(ApiModel):
    """Which decisions to list, and which page of them."""

    disputed: bool = False
    """Only decisions on which reviewers disagree, with each report's together."""
    reviewer: Text | None = None
    """Only this reviewer's decisions."""
    submission_id: Text | None = None
    """Only the decisions on this photo."""
    offset: int = Field(default=0, ge=0, lt=2**31)
    limit: int = Field(default=25, ge=1, le=200)


class Entry(Review):
    """A decision in the history, with facts about its photo."""

    report: str
    """An id that all decisions on one report share."""
    sha256: str | None
    file: str
    report_id: str | None
    region: str | None
    observed_on: date | None
    replaced: bool
    """Whether a later decision holds in its place."""
    disputed: bool
    brings_back: Named | None
    """The earlier decision or the input's label that holds again if this one is withdrawn."""


class Tally(ApiModel):
    """The numbers of decisions and of disagreements."""

    decisions: int
    """How many decisions were made and not withdrawn."""
    disagreements: int
    """The number of reports on which reviewers disagree."""


class History(Tally):
    """One page of decisions."""

    entries: list[Entry]
    total: int
    """The number of entries on all pages together."""


@contextmanager
def tables_with_decisions(store: Store) -> Iterator[duckdb.DuckDBPyConnection]:
    """Opens the published tables, and adds the record's present decisions to them. `standing` has
    those in force, and `decided` has all that were not withdrawn."""
    if not store.files.exists(DATABASE):
        raise InputError("This store has no tables yet. Run a night, or rebuild the tables.")
    reviews = store.read(REVIEWS)
    with open_tables(store) as database:
        database.register("reviews", reviews)
        database.register("standing", standing_reviews(reviews))
        database.execute(f"create temporary table decided as {query('decided')}")
        yield database


def count_decisions(database: duckdb.DuckDBPyConnection) -> dict[str, int]:
    """Returns the fields of a `Tally`, counted in a database from `tables_with_decisions`."""
    [(decisions, disagreements)] = database.sql(
        "select count(*), count(distinct report) filter (disputed) from decided"
    ).fetchall()
    return {"decisions": decisions, "disagreements": disagreements}


def history(store: Store, request: HistoryRequest) -> History:
    """Returns the requested page of decisions, the newest first."""
    with tables_with_decisions(store) as database:
        filters = request.model_dump(include={"disputed", "reviewer", "submission_id"})
        chosen = database.sql(query("history"), params=filters).to_arrow_table()
        page = chosen.slice(min(request.offset, len(chosen)), request.limit).to_pylist()
        entries = [Entry.model_validate(row) for row in page]
        return History(entries=entries, total=len(chosen), **count_decisions(database))
