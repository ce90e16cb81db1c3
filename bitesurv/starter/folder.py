"""Writes a programme's first files into a folder, and never replaces one that is there."""

import os
from collections.abc import Iterator
from datetime import date
from functools import partial
from importlib.resources import files
from pathlib import Path

from bitesurv.errors import InputError
from bitesurv.starter.examples import example_tables

_OWNER_ONLY = 0o600


def write_starter(folder: Path, today: date) -> Iterator[tuple[Path, bool]]:
    """Writes the settings, the inbox and the examples. Yields each path, and whether it was newly
    made. Raises `InputError` if the folder can't be written to."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder. Name a folder, or one that is to be made.")
    settings, inbox, examples = folder / "settings.toml", folder / "inbox", folder / "examples"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # The settings may come to hold a webhook's secret address.
        yield settings, _create_file(settings, _bundled_text("settings.toml"), _OWNER_ONLY)
        yield inbox, _create_folder(inbox)
        if not _create_folder(examples) and not examples.is_dir():
            yield examples, False
            return
        texts = example_tables(today) | {
            "districts.geojson": _bundled_text("districts.geojson"),
            "settings.toml": _bundled_text("example_settings.toml"),
        }
        for name, text in texts.items():
            yield examples / name, _create_file(examples / name, text)
    except OSError as error:
        raise InputError(
            f"Can't write {error.filename or folder}: {error.strerror}. "
            "Name a folder that you can write to."
        ) from error


def _bundled_text(name: str) -> str:
    return files("bitesurv.starter").joinpath(name).read_text("utf-8")


def _create_folder(path: Path) -> bool:
    """Makes a folder, and says whether it did. Returns False if the name is taken."""
    try:
        path.mkdir()
    except FileExistsError:
        return False
    return True


def _create_file(path: Path, text: str, mode: int = 0o666) -> bool:
    """Writes a new file, and says whether it did. Returns False if the name is taken, even by a
    link that leads nowhere."""
    try:
        file = open(path, "xb", opener=partial(os.open, mode=mode))  # noqa: SIM115
    except FileExistsError:
        return False
    try:
        with file:
            file.write(text.encode())
    # A file that was cut short is removed, since the next call would keep it.
    except BaseException:
        path.unlink()
        raise
    return True
