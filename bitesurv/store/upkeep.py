"""Deletes the store's own files once nothing needs them, and lends out temporary work folders."""

import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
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

_WORK_FOLDER_NAME = re.compile(r"bitesurv-[0-9a-f]{32}")
_IN_USE = "in-use.lock"
# A child process runs this to delete a work folder. Its input closes however its parent ends.
_DELETE_AT_END_OF_INPUT = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], True)"


def delete_leftover_files(store: Store, abandoned_after_s: float = _ABANDONED_AFTER_S) -> None:
    """Deletes old manifests, and the files that killed writers left behind."""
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
    """Deletes the pictures and downloads that no submission needs, and returns how many.

    It works from the submissions that stay, so it also finds what a killed night or forget left.
    """
    rows = store.read(SUBMISSIONS, ["sha256", "file"])
    shas = set(rows["sha256"].drop_null().unique().to_pylist())
    pictures = filter(None, map(layout.PICTURE_PATH.fullmatch, store.files.walk(layout.WORKING)))
    unneeded = {picture[0] for picture in pictures if picture[2] not in shas}
    urls = (file for file in rows["file"].drop_null().unique().to_pylist() if "://" in file)
    downloads = set(filter(layout.DOWNLOAD_PATH.fullmatch, store.files.walk(layout.DOWNLOADS)))
    unneeded |= downloads.difference(map(layout.download_path, urls))
    store.files.delete(unneeded)
    return len(unneeded)


def has_erased_photos(store: Store) -> bool:
    """Says whether rows were erased from the record, and their photos are yet to be deleted."""
    manifest = store.snapshot().manifest
    return manifest.changed_in(LAST_ERASURE.name) > manifest.changed_in(LAST_PHOTO_SWEEP.name)


def finish_erasure(store: Store) -> int:
    """Deletes the files of erased rows, records that it has, and returns how many photos went.

    Call it with the store's lock held.
    """
    deleted = sweep_photos(store)
    delete_leftover_files(store, abandoned_after_s=0)
    if has_erased_photos(store):
        store.commit({LAST_PHOTO_SWEEP: LAST_PHOTO_SWEEP.rows([])})
    return deleted


@contextmanager
def work_folder(files: Files | None = None) -> Iterator[Path]:
    """Makes a private folder for temporary files, and deletes it when the `with` block ends.

    It lies inside the store if that is on a disk, and otherwise in the system's temporary folder.
    """
    clear_work_folders(files)
    folder = _parent_of_work_folders(files) / f"bitesurv-{uuid.uuid4().hex}"
    folder.mkdir(0o700)
    try:
        with FileLock(folder / _IN_USE), ExitStack() as stack:
            # A `forget` on another machine could not reach this folder, so it must go even if this
            # process is killed.
            if not isinstance(files, DiskFiles):
                command = [sys.executable, "-I", "-S", "-c", _DELETE_AT_END_OF_INPUT, str(folder)]
                stack.enter_context(Popen(command, stdin=PIPE, start_new_session=True))
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_work_folders(files: Files | None) -> None:
    """Deletes the work folders that ended processes left. A folder in use is locked, and stays."""
    for folder in _parent_of_work_folders(files).glob("bitesurv-*"):
        with suppress(OSError):  # it is in use, or another user's
            if _WORK_FOLDER_NAME.fullmatch(folder.name) and any(
                p.name != _IN_USE for p in folder.iterdir()
            ):
                with FileLock(folder / _IN_USE, blocking=False):
                    pass  # Windows can't delete the lock's file while it is held
                shutil.rmtree(folder)


def _parent_of_work_folders(files: Files | None) -> Path:
    return files.folder(SCRATCH) if isinstance(files, DiskFiles) else Path(tempfile.gettempdir())
