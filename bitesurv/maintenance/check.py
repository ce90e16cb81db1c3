"""Verifying every file of a store."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bitesurv.clock import utc_now
from bitesurv.errors import DamagedError, InputError
from bitesurv.filesystems import layout
from bitesurv.filesystems.files import Files, in_threads
from bitesurv.settings.night import StoreSettings
from bitesurv.store.lock import Notify, StoreLock
from bitesurv.store.opening import read_store, require_store
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.published import tables_behind
from bitesurv.store.record.commits import Snapshot, Store
from bitesurv.store.record.manifest import Part
from bitesurv.store.record.parts import read_whole
from bitesurv.store.record.schemas import SUBMISSIONS
from bitesurv.store.runs import standing_runs
from bitesurv.store.settings import settings_for_call
from bitesurv.store.working_copies import absent, should_exist, unreadable


@dataclass
class Findings:
    files: int = 0
    """How many were looked at."""
    faults: list[str] = field(default_factory=list)
    """Each names a file, and the way back."""
    has_checksums: bool = True
    """False for format 1, whose files can only be decoded."""
    tables_behind: str | None = None
    """Why the tables are older than the record, if they are."""
    is_unfinished: bool = False
    """A command was cut short before it built the tables, and none is running."""


def check_store(location: str, config: Path | None = None, notify: Notify = print) -> Findings:
    """Verifies a store and changes nothing. `config` can say where its key is now."""
    found = Findings()
    try:
        store = require_store(location)
        store.on_newest(partial(_check_record, store, found))
        if behind := tables_behind(store):
            found.tables_behind = behind.message
            found.is_unfinished = behind.is_fault and not StoreLock(store.files).is_held()
        store = read_store(location)
    except DamagedError as error:  # without the record, nothing says which other files there are
        found.faults = found.faults or [str(error)]
        return found
    settings = settings_for_call(store, config, notify).store
    found.files += 1
    try:
        Pseudonyms.of(store, settings.key_file)
    except InputError as error:
        found.faults.append(str(error))
    _check_photos(store, settings, found)
    if standing_runs(store) and found.has_checksums:
        found.files += 2
        found.faults += _published_faults(store.files)
    return found


def _check_record(store: Store, found: Findings, snapshot: Snapshot) -> None:
    def fault(part: Part) -> str | None:
        try:
            read_whole(store.files, part)
        except DamagedError as error:
            return str(error)
        return None

    manifest = snapshot.manifest
    parts = [part for table in manifest.tables.values() for part in table.parts]
    found.files, found.has_checksums = len(parts) + 1, manifest.format_version > 1
    found.faults = list(filter(None, map(fault, parts)))
    if found.faults:  # or a commit has replaced them meanwhile, and `on_newest` looks again
        raise DamagedError(found.faults[0])
    if found.has_checksums and not store.manifest_copy():
        found.faults.append(
            f"{store.files.url(layout.MANIFEST_COPY)} is missing or damaged. It is a spare copy of "
            "the newest manifest, and `bitesurv report` writes it again."
        )


def _check_photos(store: Store, settings: StoreSettings, found: Findings) -> None:
    files, rows = store.files, store.read(SUBMISSIONS, ["sha256", "file"]).drop_null().to_pydict()
    shas = should_exist(store, set(rows["sha256"]), settings.kept_since(utc_now()))
    missing = absent(files, shas)
    for sha256 in sorted(unreadable(files, shas)):
        fault, first = (
            ("is missing", "Run") if sha256 in missing else ("is damaged", "Delete it and run")
        )
        found.faults.append(
            f"{files.url(layout.working_copy_path(sha256))} {fault}. {first} the input that has "
            "its original, or copy it from a backup."
        )
    contents: dict[str, set[str]] = {}
    for sha256, file in zip(rows["sha256"], rows["file"], strict=True):
        if "://" in file:
            contents.setdefault(layout.download_path(file), set()).add(sha256)
    downloads = sorted(files.existing(contents))  # deleting them is allowed
    for path, sha256 in zip(downloads, in_threads(partial(_sha256, files), downloads), strict=True):
        if sha256 not in contents[path]:
            found.faults.append(f"{files.url(path)} is damaged. Delete it: it is only a download.")
    found.files += len(shas) + len(downloads)


def _published_faults(files: Files) -> Iterator[str]:
    try:
        recorded = json.loads(files.read(layout.PUBLISHED_CHECKSUMS))
        expected = {path: recorded[path] for path in (layout.DATABASE, layout.REPORT)}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        yield f"{files.url(layout.PUBLISHED_CHECKSUMS)} is missing or damaged. {layout.REBUILD}"
        return
    for path, sha256 in expected.items():
        if not files.exists(path):
            yield f"{files.url(path)} is missing. {layout.REBUILD}"
        elif _sha256(files, path) != sha256:
            yield f"{files.url(path)} does not match {layout.PUBLISHED_CHECKSUMS}. {layout.REBUILD}"


def _sha256(files: Files, path: str) -> str:
    return hashlib.sha256(files.read(path)).hexdigest()
