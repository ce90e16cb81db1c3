"""Recognises a store that holds only the demo, and empties it before its first real night.

The demo's reports are made up, so they must never share a store with real ones.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from bitesurv.filesystems.layout import CREWS, DATABASE, DEMO, KEY, RECORD, REPORT, SCRATCH, WORKING
from bitesurv.store.opening import read_store
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import RUNS, SUBMISSIONS
from bitesurv.store.settings import had_drawn_data
from bitesurv.store.upkeep import delete_leftover_files, sweep_photos

SETTINGS = f"{DEMO}/settings.toml"
HEADING = "# Made by `bitesurv demo`. The first real night on this store deletes the demo.\n"

_TABLES = ("history.csv", "photos.csv")
_MODELS = [
    f"models/{task}/{name}"
    for task in ("gate", "insect", "skin")
    for name in ("model.json", "heads.safetensors")
]
FILES = ("settings.toml", *_TABLES, *_MODELS)
"""The files that the demo writes in its folder, apart from its photos."""


def is_demo(location: str | Path) -> bool:
    """Says whether a store holds the demo and no real reports."""
    settings = Path(location, SETTINGS)
    if not settings.is_file() or not settings.read_bytes().startswith(HEADING.encode()):
        return False
    runs = read_store(location).read(RUNS, ["night", "settings"]).drop_null()
    return all(map(had_drawn_data, runs.to_pylist()))


def clear_demo(store: Store) -> bool:
    """Empties a store if it holds only the demo, and says whether it did.

    Files that the user has added or replaced in `demo/` stay.
    """
    files = store.files
    if not is_demo(files.url()):
        return False
    folder = Path(files.url(DEMO))
    inputs = [given for run in store.read(RUNS)["inputs"].to_pylist() for given in run or ()]
    sha256_when_read = {
        Path(given["path"] or "").name: given["sha256"] for given in reversed(inputs)
    }
    drawn = store.read(SUBMISSIONS, ["file", "sha256"]).drop_null().to_pydict()
    photos = {f: sha256 for f, sha256 in zip(*drawn.values(), strict=True) if _is_drawing(f)}
    for name, sha256 in {
        **{name: sha256_when_read.get(name) for name in _TABLES},
        **photos,
    }.items():
        with suppress(FileNotFoundError):
            if sha256 in (None, hashlib.sha256((folder / name).read_bytes()).hexdigest()):
                (folder / name).unlink()
    store.commit({}, dropping=list(store.snapshot().manifest.tables))
    sweep_photos(store)
    delete_leftover_files(store)
    for name in filter(files.exists, (RECORD, WORKING, SCRATCH)):  # a new store is private
        Path(files.url(name)).chmod(0o700)
    # The settings mark the store as a demo, so they go last: an interrupted clearing is retried.
    files.delete([DATABASE, REPORT, CREWS, KEY, *(f"{DEMO}/{name}" for name in _MODELS), SETTINGS])
    demo_folders = {
        folder / "photos",
        *((folder / name).parent for name in _MODELS),
        folder / "models",
        folder,
    }
    for demo_folder in sorted(demo_folders, reverse=True):
        with suppress(OSError):
            demo_folder.rmdir()
    return True


def _is_drawing(file: str) -> bool:
    """Says whether a file has the kind of name that the demo gives to the photos it draws."""
    return bool(re.fullmatch(r"photos/\d+-(insect|skin|irrelevant)-[a-z_-]+\.jpg", file))
