"""Finding all reports of one person, who may go by several names on one platform.

iNaturalist's users can change their login, and GBIF lists them under their profile's name, which a
stranger may have too. What is forgotten can't be had back, so a shared name takes no report along.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.platforms import WITH_ACCOUNTS
from bitesurv.store.record.rows import is_among

NAME_COLUMNS = ("reporter", "account", "profile_name")


@dataclass(frozen=True)
class Person:
    rows: pa.Table
    """Every version of their reports."""
    accounts: set[str]
    other_names: set[str]
    """The pseudonyms of their other logins and profile names, if nobody else has them."""
    doubtful_rows: pa.Table
    """Reports under a name that they share with someone else, which may be either's."""


def rows_naming(rows: pa.Table, pseudonyms: set[str], columns: tuple[str, ...]) -> pa.Table:
    """The rows that have one of the pseudonyms in one of the columns."""
    wanted, chosen = pa.array(pseudonyms, pa.string()), pc.scalar(False)
    for column in columns:
        chosen |= is_among(column, wanted)
    return rows.filter(chosen)


def find_person(rows: pa.Table, named: pa.Table) -> Person:
    """The sender of the `named` rows, among all `rows`."""
    own = _whole(rows, named)
    with_accounts = pc.field("platform").isin(WITH_ACCOUNTS)
    accounts = _names(own, "account")
    own = _whole(rows, pa.concat_tables([own, rows_naming(rows, accounts, ("account",))]))
    names = _names(own.filter(with_accounts), *NAME_COLUMNS)
    alike = _whole(rows, rows_naming(rows.filter(with_accounts), names, NAME_COLUMNS))
    alike = alike.filter(~is_among("report", own["report"]))
    strangers = _whole(
        alike, rows_naming(alike, _names(alike, *NAME_COLUMNS) - names, NAME_COLUMNS)
    )
    shared = names & _names(strangers, *NAME_COLUMNS)
    alike = alike.filter(~is_among("report", strangers["report"]))
    doubtful = _whole(alike, rows_naming(alike, shared, NAME_COLUMNS))
    theirs = pa.concat_tables([own, alike.filter(~is_among("report", doubtful["report"]))])
    return Person(theirs, accounts, names - shared - accounts, doubtful)


def _whole(rows: pa.Table, some: pa.Table) -> pa.Table:
    return rows.filter(is_among("report", some["report"]))


def _names(rows: pa.Table, *columns: str) -> set[str]:
    return {name for column in columns for name in rows[column].unique().drop_null().to_pylist()}
