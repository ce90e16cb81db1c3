"""Opens a store, after telling it from an empty folder, a damaged store or a user's own folder."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path

from bitesurv.errors import InputError
from bitesurv.filesystems import layout
from bitesurv.filesystems.files import Files, Overlay, open_files
from bitesurv.filesystems.roots import is_inside
from bitesurv.store.lock import Notify, StoreLock
from bitesurv.store.migration import migrate_record, seal_working_copies
from bitesurv.store.record.commits import Store
from bitesurv.store.record.manifest import FORMAT_VERSION, Manifest
from bitesurv.store.upkeep import delete_leftover_files

# Systems and version control leave these in an empty folder, and a user may put the key there.
_IN_AN_EMPTY_FOLDER = {
    ".ds_store",
    "desktop.ini",
    "thumbs.db",
    ".gitkeep",
    ".gitignore",
    layout.KEY,
}


def find_store(location: str | Path) -> Store | None:
    """Returns the store at a location without upgrading it, or None if one could be made there.

    It raises an error if the folder holds someone's other files, or a store whose newest manifest
    is lost or damaged.
    """
    store = Store(open_files(location))
    copy = store.manifest_copy()
    if not copy and not store.manifest_numbers():
        other_file = next(filterfalse(_is_allowed_in_empty_folder, store.files.walk()), None)
        if other_file is None:
            return None
        if not _was_a_store(store.files):
            raise InputError(
                f"{location} is no store, and is not empty: it holds {other_file!r}. "
                "Give the store a folder of its own."
            )
    if (copy.number if copy else 0) > store.snapshot().manifest.number:
        raise store.lost_manifest(0, "is missing")
    return store


def require_store(location: str | Path) -> Store:
    """Returns the store at a location without upgrading it. Raises `InputError` if none exists."""
    if store := find_store(location):
        return store
    raise InputError(f"There is no store at {location}. `bitesurv run` makes one.")


def open_store(location: str | Path, *, create: bool = False, notify: Notify = print) -> Store:
    """Opens a store for writing, and upgrades it if it has an earlier format."""
    if create and find_store(location) is None:
        with suppress(FileExistsError):
            Store(open_files(location)).commit_onto(Manifest(), {})
    store = require_store(location)
    if is_outdated(store):
        with StoreLock(store.files, notify):
            if is_outdated(store):
                notify(f"Upgrading the store to format {FORMAT_VERSION}.")
                if store.snapshot().manifest.format_version == 1:
                    seal_working_copies(store.files)
                migrate_record(store)
                delete_leftover_files(store)
    # The spare copy of the manifest may be damaged, or stale because a writer was killed.
    if (manifest := store.snapshot().manifest) != store.manifest_copy():
        with suppress(OSError):
            store.files.write(layout.MANIFEST_COPY, manifest.encode())
    return store


def read_store(location: str | Path, *, create: bool = False) -> Store:
    """Opens a store without changing it: every write, even an upgrade, stays in memory."""
    found = find_store(location) if create else require_store(location)
    store = Store(Overlay(open_files(location)))
    if found is None:
        store.commit_onto(Manifest(), {})
    elif is_outdated(store):
        migrate_record(store)
    return store


def refuse_own_folders(location: str, inputs: Iterable[str], photo_root: str | None) -> None:
    """Raises `InputError` if an input is the store itself, or lies in a folder that it writes."""

    def resolved(path: str) -> str:
        return path.rstrip("/") if "://" in path else os.path.realpath(path)

    for path in filter(None, [*inputs, photo_root]):
        for folder in layout.OWN_FOLDERS:
            if is_inside(resolved(f"{location.rstrip('/')}/{folder}"), resolved(path)):
                raise InputError(
                    f"{path} lies in the store's own folder `{folder}`. Move it out of there."
                )
        if path != photo_root and resolved(path) == resolved(location):
            raise InputError(f"{path} is the store itself. Give the store a folder of its own.")


def is_outdated(store: Store) -> bool:
    """Says whether the store has an earlier format, and so needs an upgrade."""
    return store.snapshot().manifest.format_version < FORMAT_VERSION


def _is_allowed_in_empty_folder(path: str) -> bool:
    """Says whether a folder with this file in it still counts as empty, so a store can be made."""
    is_unfinished = layout.SCRATCH_PATH.fullmatch(path)  # making the store was cut short
    return bool(is_unfinished) or path.rpartition("/")[2].lower() in _IN_AN_EMPTY_FOLDER


def _was_a_store(files: Files) -> bool:
    """Says whether a folder with no readable manifest holds files that only a store would have."""
    if files.exists(layout.DATABASE) and files.exists(layout.REPORT):
        return True
    return any(
        path.startswith((layout.MANIFESTS, layout.MANIFEST_COPY))
        or layout.PART_PATH.fullmatch(path)
        for path in files.walk(layout.RECORD)
    )
