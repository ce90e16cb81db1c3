"""What the store keeps of downloads: the files, and the refusals that are not worth a retry."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa

from bitesurv.intake.storage.buckets import outages_as_os_errors
from bitesurv.intake.storage.roots import check_size, no_such_file
from bitesurv.store.files import DiskFiles, Files
from bitesurv.store.table import RecordTable
from bitesurv.store.tables import INSTANT, TEXT

FOLDER = "downloads"

REFUSED_DOWNLOADS = RecordTable(
    "refused_downloads",
    pa.schema(
        {
            "url": TEXT,
            "reason": TEXT,
            "detail": TEXT,
            "rules": TEXT,  # a digest of the settings under which it was refused
            "refused_at": INSTANT,
        }
    ),
    key=("url",),
)

_LIST_FROM = 8  # files wanted from one folder


def download_path(url: str) -> str:
    digest = hashlib.sha256(url.encode()).hexdigest()
    return f"{FOLDER}/{digest[:2]}/{digest}"


@dataclass(frozen=True, slots=True)
class DownloadedPhoto:
    files: Files
    path: str

    def stamp(self) -> str | None:
        return self.path  # a URL is fetched once, so its file never changes

    def read(self, max_bytes: int) -> bytes:
        try:
            with outages_as_os_errors(self.files.url()):
                content = self.files.read(self.path)
        except FileNotFoundError as error:
            raise no_such_file() from error
        check_size(len(content), max_bytes)
        return content


def cached(files: Files, urls: Collection[str]) -> set[str]:
    """The files are their own index, so a killed night resumes, and a deleted file comes again."""
    by_folder: dict[str, dict[str, str]] = defaultdict(dict)
    for url in urls:
        folder, _, name = download_path(url).rpartition("/")
        by_folder[folder][name] = url

    def present(folder: str) -> list[str]:
        wanted = by_folder[folder]
        if len(wanted) < _LIST_FROM or isinstance(files, DiskFiles):
            return [url for name, url in wanted.items() if files.exists(f"{folder}/{name}")]
        return [wanted[name] for name in files.names(folder) if name in wanted]

    with ThreadPoolExecutor(16) as threads:
        return {url for found in threads.map(present, by_folder) for url in found}
