"""Deleting the store's own files that are no longer needed, work in progress included."""

import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen

from filelock import FileLock

from bitesurv.filesystems import layout
from bitesurv.filesystems.disk import DiskFiles
from bitesurv.filesystems.files import Files
from bitesurv.filesystems.layout import SCRATCH
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import LAST_ERASURE, LAST_PHOTO_SWEEP, SUBMISSIONS

_ABANDONED_AFTER_S = 3600

_NAME = re.compile(r"bitesurv-[0-9a-f]{32}")
_IN_USE = "in-use.lock"
# A process's pipes close however it ends, so this outlives it by a moment and clears up.
_DELETE_AT_END_OF_INPUT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], True)"


def sweep(store: Store, abandoned_after_s: float = _ABANDONED_AFTER_S) -> None:
    """Deletes old manifests, and what killed writers left behind."""
    files, manifest = store.files, store.snapshot().manifest
    files.delete(layout.manifest_path(n) for n in store.manifest_numbers() if n < manifest.number)
    # A part is named for its commit. Once that number is taken, it can never join the record.
    parts = filter(None, map(layout.PART_PATH.fullmatch, files.walk(layout.RECORD)))
    files.delete({part[0] for part in parts if int(part[1]) <= manifest.number} - manifest.paths)
    clear_work_folders(files)
    if isinstance(files, DiskFiles):
        for path in filter(layout.SCRATCH_PATH.fullmatch, files.walk(layout.SCRATCH)):
            with suppress(FileNotFoundError):
                if (files.root / path).stat().st_mtime <= time.time() - abandoned_after_s:
                    files.delete([path])


def sweep_photos(store: Store) -> int:
    """Deletes the working copies and downloads that no submission needs, and says how many.

    Going by what stays also catches what a killed night or forget left.
    """
    rows = store.read(SUBMISSIONS, ["sha256", "file"])
    copies = map(layout.working_copy_path, rows["sha256"].drop_null().unique().to_pylist())
    urls = (file for file in rows["file"].drop_null().unique().to_pylist() if "://" in file)
    downloads = map(layout.download_path, urls)
    deleted = _keep_only(store.files, layout.WORKING, layout.WORKING_COPY_PATH, copies)
    return deleted + _keep_only(store.files, layout.DOWNLOADS, layout.DOWNLOAD_PATH, downloads)


def has_erased_photos(store: Store) -> bool:
    """Whether rows were erased from the record, and their photos' files are yet to be deleted."""
    manifest = store.snapshot().manifest
    return manifest.changed_in(LAST_ERASURE.name) > manifest.changed_in(LAST_PHOTO_SWEEP.name)


def finish_erasure(store: Store) -> int:
    """Deletes the files of erased rows, notes that it has, and returns how many photos went.

    Call it with the store's lock held.
    """
    deleted = sweep_photos(store)
    sweep(store, abandoned_after_s=0)
    if has_erased_photos(store):
        store.commit({LAST_PHOTO_SWEEP: LAST_PHOTO_SWEEP.rows([])})
    return deleted


def _keep_only(files: Files, folder: str, ours: re.Pattern[str], needed: Iterable[str]) -> int:
    unneeded = set(filter(ours.fullmatch, files.walk(folder))).difference(needed)
    files.delete(unneeded)
    return len(unneeded)


@contextmanager
def work_folder(files: Files | None = None) -> Iterator[Path]:
    """Inside the store if that is on a disk, and otherwise in the temporary folder."""
    clear_work_folders(files)
    folder = _parent(files) / f"bitesurv-{uuid.uuid4().hex}"
    folder.mkdir(0o700)
    try:
        with FileLock(folder / _IN_USE), ExitStack() as stack:
            if not isinstance(files, DiskFiles):  # `forget` may run on another machine
                command = [sys.executable, "-I", "-S", "-c", _DELETE_AT_END_OF_INPUT, str(folder)]
                stack.enter_context(Popen(command, stdin=PIPE, start_new_session=True))
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_work_folders(files: Files | None) -> None:
    """Deletes those whose process has ended, which released their lock."""
    for folder in _parent(files).glob("bitesurv-*"):
        with suppress(OSError):  # it is in use, or another user's
            if _NAME.fullmatch(folder.name) and any(p.name != _IN_USE for p in folder.iterdir()):
                with FileLock(folder / _IN_USE, blocking=False):
                    pass  # Windows can't delete the lock's file while it is held
                shutil.rmtree(folder)


def _parent(files: Files | None) -> Path:
    return files.folder(SCRATCH) if isinstance(files, DiskFiles) else Path(tempfile.gettempdir())
