"""This module holds the options, consoles and printing helpers that commands share."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from bitesurv.errors import IncompleteError, storage_faults

StoreOption = Annotated[
    str, typer.Option("--store", metavar="DIR", help="The store: a folder or an s3:// address.")
]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings, as TOML.")
]
NewSettingsOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings, as TOML. The store keeps them."),
]
OverrideOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="Settings, as TOML, for this call only."),
]

# Rich's markup is off, so that users' text is printed as it is.
stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def counted(number: int, noun: str) -> str:
    """Returns a number with its noun in the singular or plural, such as "1,200 photos"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_changes(reports: Mapping[str, int]) -> None:
    """Prints how many reports are new, corrected, unchanged and ambiguous."""
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in reports.items())
    stdout.print(f"Reports: {sum(reports.values()):,} ({kinds})")
    if reports["ambiguous"]:
        stdout.print(
            "  An ambiguous report has the id of another, and may be meant to correct it. "
            "Both count, and `photos.problems` marks them."
        )


@contextmanager
def resumable(what_is_left: str) -> Iterator[None]:
    """Turns a storage fault or Ctrl-C into an `IncompleteError` that says to run the command again.

    `what_is_left` is a sentence that tells the user what state things are in until then.
    """
    stopping: tuple[type[BaseException], ...] = (*storage_faults(), KeyboardInterrupt)
    try:
        yield
    except stopping as error:
        raise IncompleteError(
            f"{str(error) or 'Stopped.'}\n{what_is_left} "
            "Once the cause is mended, run the same command to finish."
        ) from error
