"""Does the work of `bitesurv check`, which looks for missing and damaged files in a store."""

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
from bitesurv.store.working_copies import (
    expected_working_copies,
    picture_paths,
    unreadable_pictures,
)


@dataclass
class Findings:
    """What a check of a store has found."""

    files: int = 0
    """How many files were looked at."""
    faults: list[str] = field(default_factory=list)
    """A message for each fault, which names the file and says how to repair it."""
    has_checksums: bool = True
    """False for a store of format 1, which has no checksums to verify its files by."""
    tables_behind: str | None = None
    """Why the tables are older than the record, if they are."""
    is_unfinished: bool = False
    """True if a command was cut short before it built the tables, and none is running now."""


def check_store(location: str, config: Path | None = None, notify: Notify = print) -> Findings:
    """Verifies a store's files and changes nothing. `config` can say where its key is now."""
    findings = Findings()
    try:
        store = require_store(location)
        store.on_newest(partial(_check_record, store, findings))
        if behind := tables_behind(store):
            findings.tables_behind = behind.message
            findings.is_unfinished = behind.is_fault and not StoreLock(store.files).is_held()
        store = read_store(location)
    except DamagedError as error:  # without the record, nothing says which other files there are
        findings.faults = findings.faults or [str(error)]
        return findings
    settings = settings_for_call(store, config, notify).store
    findings.files += 1
    try:
        Pseudonyms.of(store, settings.key_file)
    except InputError as error:
        findings.faults.append(str(error))
    _check_photos(store, settings, findings)
    if standing_runs(store) and findings.has_checksums:
        findings.files += 2
        findings.faults += _published_faults(store.files)
    return findings


def _check_record(store: Store, findings: Findings, snapshot: Snapshot) -> None:
    """Verifies each Parquet file of the record, and notes the faults in `findings`.

    It raises `DamagedError` if one of them is missing or damaged.
    """

    def fault(part: Part) -> str | None:
        try:
            read_whole(store.files, part)
        except DamagedError as error:
            return str(error)
        return None

    manifest = snapshot.manifest
    parts = [part for table in manifest.tables.values() for part in table.parts]
    findings.files, findings.has_checksums = len(parts) + 1, manifest.format_version > 1
    findings.faults = list(filter(None, map(fault, parts)))
    if findings.faults:  # if a commit has just replaced those files, `on_newest` tries again
        raise DamagedError(findings.faults[0])
    if findings.has_checksums and not store.manifest_copy():
        findings.faults.append(
            f"{store.files.url(layout.MANIFEST_COPY)} is missing or damaged. It is a spare copy of "
            "the newest manifest, and `bitesurv report` writes it again."
        )


def _check_photos(store: Store, settings: StoreSettings, findings: Findings) -> None:
    """Verifies the working copies, close-ups and downloads, and notes their faults."""
    files, rows = store.files, store.read(SUBMISSIONS, ["sha256", "file"]).drop_null().to_pydict()
    shas = expected_working_copies(store, set(rows["sha256"]), settings.kept_since(utc_now()))
    pictures = picture_paths(store, shas)
    unreadable = unreadable_pictures(files, pictures)
    damaged = files.existing(unreadable)
    for path in sorted(unreadable):
        fault, remedy = (
            ("is damaged", "Delete it and run") if path in damaged else ("is missing", "Run")
        )
        findings.faults.append(
            f"{files.url(path)} {fault}. {remedy} the input that has its original, or copy it "
            "from a backup."
        )
    contents: dict[str, set[str]] = {}
    for sha256, file in zip(rows["sha256"], rows["file"], strict=True):
        if "://" in file:
            contents.setdefault(layout.download_path(file), set()).add(sha256)
    downloads = sorted(files.existing(contents))  # a download that was deleted is no fault
    for path, sha256 in zip(downloads, in_threads(partial(_sha256, files), downloads), strict=True):
        if sha256 not in contents[path]:
            findings.faults.append(
                f"{files.url(path)} is damaged. Delete it: it is only a download."
            )
    findings.files += len(pictures) + len(downloads)


def _published_faults(files: Files) -> Iterator[str]:
    """Yields a message if the DuckDB file, a page or their checksums are lost or damaged."""
    try:
        recorded = json.loads(files.read(layout.PUBLISHED_CHECKSUMS))
        expected = {path: recorded[path] for path in (layout.DATABASE, layout.REPORT)}
        # Tables that an earlier release built have no crews' page beside them.
        expected |= {path: recorded[path] for path in recorded.keys() & {layout.CREWS}}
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
