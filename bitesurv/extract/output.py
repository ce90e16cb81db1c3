"""Puts an extract in its place: only once it is whole, and never over a file that is not an
extract."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bitesurv.errors import InputError

MARK = "bitesurv_extract"
"""Each format keeps this word in its metadata, so that a later extract knows what it may
replace."""


def require_replaceable(paths: Iterable[Path], is_extract: Callable[[Path], bool]) -> list[Path]:
    """Returns those of the paths that exist, and raises `InputError` if any holds something other
    than an earlier extract."""
    existing = list(filter(os.path.lexists, paths))
    for path in existing:
        if not (path.is_file() and is_extract(path)):
            raise InputError(
                f"{path} is there already, and is not as `bitesurv extract` wrote it. "
                "Move it away, or choose another --out."
            )
    return existing


def require_folder(out: Path) -> None:
    """Raises `InputError` if there is a file where a format needs a folder."""
    if out.exists() and not out.is_dir():
        raise InputError(
            f"{out} is a file. This format needs a folder, with a file for each table."
        )


@contextmanager
def staging_folder(out: Path) -> Iterator[Path]:
    """Yields a temporary folder in which to write the extract. It is closed to other users, and on
    the same disk as `out`, so that its files can be renamed into place."""
    parent = out if out.is_dir() else out.parent
    try:
        parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{out} lies inside a file.") from error
    with tempfile.TemporaryDirectory(prefix=".bitesurv-extract-", dir=parent) as folder:
        yield Path(folder)


def move_into_place(staged: Path, out: Path, earlier: Iterable[Path], *, private: bool) -> None:
    """Moves the finished file or folder to `out`. If that is an existing folder, the `earlier`
    extract's files go, since they may show more than this one does, and others stay.

    With `private`, only their owner may read the extract's files."""
    files = sorted(staged.iterdir()) if staged.is_dir() else [staged]
    for file in files:
        with file.open("r+b") as written:
            os.fsync(written.fileno())
        if private:
            file.chmod(0o600)
    if out.is_dir():
        for path in set(earlier) - {out / file.name for file in files}:
            path.unlink()
        for file in files:
            file.replace(out / file.name)
    else:
        staged.replace(out)
