"""Finds all reports of one person, who may go by several names on one platform.

iNaturalist's users can change their login, and GBIF lists them under their profile's name, which a
stranger may have too. What is forgotten can't be had back, so a report that has only such a shared
name is not counted as theirs.
"""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from bitesurv.platforms import WITH_ACCOUNTS
from bitesurv.store.record.rows import is_among

NAME_COLUMNS = ("reporter", "account", "profile_name")


@dataclass(frozen=True)
class Person:
    """The reports, accounts and names that the store has of one person."""

    rows: pa.Table
    """Every version of their reports."""
    accounts: set[str]
    other_names: set[str]
    """The pseudonyms of their other logins and profile names, if nobody else has them."""
    doubtful_rows: pa.Table
    """The reports under a name that they share with someone else, which may be either person's."""


def rows_naming(rows: pa.Table, pseudonyms: set[str], columns: tuple[str, ...]) -> pa.Table:
    """Returns the rows that have one of the pseudonyms in one of the columns."""
    wanted, chosen = pa.array(pseudonyms, pa.string()), pc.scalar(False)
    for column in columns:
        chosen |= is_among(column, wanted)
    return rows.filter(chosen)


def find_person(rows: pa.Table, named: pa.Table) -> Person:
    """Returns the person who sent the `named` rows, with all their reports among `rows`.

    It follows their account, and then each of their names that nobody else has.
    """
    own = rows_of_same_reports(rows, named)
    with_accounts = pc.field("platform").isin(WITH_ACCOUNTS)
    accounts = _pseudonyms_in(own, "account")
    own = rows_of_same_reports(
        rows, pa.concat_tables([own, rows_naming(rows, accounts, ("account",))])
    )
    names = _pseudonyms_in(own.filter(with_accounts), *NAME_COLUMNS)
    same_name = rows_of_same_reports(
        rows, rows_naming(rows.filter(with_accounts), names, NAME_COLUMNS)
    )
    same_name = same_name.filter(~is_among("report", own["report"]))
    strangers = rows_of_same_reports(
        same_name,
        rows_naming(same_name, _pseudonyms_in(same_name, *NAME_COLUMNS) - names, NAME_COLUMNS),
    )
    shared = names & _pseudonyms_in(strangers, *NAME_COLUMNS)
    same_name = same_name.filter(~is_among("report", strangers["report"]))
    doubtful = rows_of_same_reports(same_name, rows_naming(same_name, shared, NAME_COLUMNS))
    theirs = pa.concat_tables([own, same_name.filter(~is_among("report", doubtful["report"]))])
    return Person(theirs, accounts, names - shared - accounts, doubtful)


def rows_of_same_reports(rows: pa.Table, chosen: pa.Table) -> pa.Table:
    """Returns all `rows` of the reports that the `chosen` rows belong to."""
    return rows.filter(is_among("report", chosen["report"]))


def _pseudonyms_in(rows: pa.Table, *columns: str) -> set[str]:
    """Returns the distinct pseudonyms in these columns of the rows."""
    return {name for column in columns for name in rows[column].unique().drop_null().to_pylist()}
