"""The `bitesurv init` command writes the folder that a new programme starts from."""

import shlex
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from bitesurv.cli.common import stdout
from bitesurv.errors import InputError


def init(
    directory: Annotated[str, typer.Argument(metavar="DIR", help="The programme's folder.")],
) -> None:
    """Start a programme: write its settings, an inbox and example files.

    Nothing that is already there is overwritten.

    Example: bitesurv init programme
    """
    from bitesurv.starter.folder import write_starter

    if "://" in directory:
        raise InputError("`init` needs a folder on a disk. Only the store can be on S3.")
    folder = Path(directory)
    for path, is_new in write_starter(folder, date.today()):
        stdout.print(f"Made {path}" if is_new else f"Kept {path}, which was already there")
    if (examples := folder / "examples").is_dir():
        stdout.print("\nTo see a map of the made-up examples, in a store of their own:")
        stdout.print(_run_command(examples / "reports.csv", examples))
    stdout.print(f"\nFor your own reports, put them in {folder / 'inbox'} and run:")
    stdout.print(_run_command(folder / "inbox", folder))


def _run_command(reports: Path, folder: Path) -> str:
    """Returns the command that runs `reports` with the folder's store and settings."""
    # A path that starts with a dash would be taken for an option.
    inputs, store, settings = (
        f"./{path}" if str(path).startswith("-") else str(path)
        for path in (reports, folder / "store", folder / "settings.toml")
    )
    return shlex.join(["bitesurv", "run", inputs, "--store", store, "--config", settings])
