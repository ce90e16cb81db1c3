"""Defines the failures that a user is told about in words, and not with a traceback."""

import sys
from enum import StrEnum


class InputError(Exception):
    """The call was wrong or the input is unreadable, as the message says. The exit status is 2."""


class IncompleteError(Exception):
    """Work that was begun could not be finished.

    The message says what is left. The exit status is 1.
    """


class ConflictError(IncompleteError):
    """Another process changed the tables that a commit was based on."""


class DamagedError(Exception):
    """A file of the store is lost or altered.

    The message names the file and says how to recover. The exit status is 1.
    """


def storage_faults() -> tuple[type[Exception], ...]:
    """Returns the exception types that a full, read-only or unreachable disk causes.

    DuckDB's are included only if it is already imported.
    """
    duckdb = sys.modules.get("duckdb")
    return (
        OSError,
        *(
            [duckdb.IOException, duckdb.TransactionException, duckdb.FatalException]
            if duckdb
            else []
        ),
    )


def cause_of(error: BaseException) -> str:
    """Returns an error's message, without the traceback that Ray adds to a worker's error."""
    return str(getattr(error, "cause", error))


class Reason(StrEnum):
    """Why a submission was rejected."""

    NO_PHOTO = "no_photo"
    ABSENT = "absent"
    WITHDRAWN = "withdrawn"
    MISSING = "missing"
    OUTSIDE_ROOT = "outside_root"
    FORBIDDEN_URL = "forbidden_url"
    UNREACHABLE = "unreachable"
    CORRUPT = "corrupt"
    UNSUPPORTED_FORMAT = "unsupported_format"
    DECODER_FAILED = "decoder_failed"
    TOO_LARGE = "too_large"
    TOO_SMALL = "too_small"
    BLURRED = "blurred"
    BADLY_EXPOSED = "badly_exposed"
    IRRELEVANT = "irrelevant"


class UnusableError(Exception):
    """One photo can't be used. It becomes a rejected row, and the night goes on."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
