"""Names the files and folders of a store. Only a file with one of these names is ever deleted."""

import hashlib
import re

RECORD, MANIFESTS = "record", "record/manifests"
MANIFEST_COPY = "record/latest.json"
PUBLISHED_CHECKSUMS = "record/published.json"
DATABASE, REPORT, CREWS = "bitesurv.duckdb", "report/index.html", "crews/index.html"
WORKING, DOWNLOADS, SCRATCH, DEMO = "working", "downloads", "scratch", "demo"
KEY, LOCK, LEASES = "pseudonyms.key", "night.lock", "record/leases"

REBUILD = "`bitesurv report` builds it again."
"""Messages end with this advice when a published file is lost or damaged."""

OWN_FOLDERS = (RECORD, WORKING, DOWNLOADS, SCRATCH, DEMO, "report", "crews")

MOST_CLOSE_UPS = 2
"""A photo has at most this many close-ups, one for each detection that can become its answer."""

MANIFEST_NAME = re.compile(r"(\d{12})\.json")
PART_PATH = re.compile(r"record/[a-z_]+/(\d{12})-[0-9a-f]{12}\.parquet")
WORKING_COPY_PATH = re.compile(r"working/([0-9a-f]{2})/(\1[0-9a-f]{62})\.jpg")
PICTURE_PATH = re.compile(r"working/([0-9a-f]{2})/(\1[0-9a-f]{62})(?:\.close-up-\d)?\.jpg")
"""This matches a working copy or a close-up. Its second group is the photo's checksum."""
DOWNLOAD_PATH = re.compile(r"downloads/([0-9a-f]{2})/\1[0-9a-f]{62}")
SCRATCH_PATH = re.compile(r"scratch/[0-9a-f]{32}")


def manifest_path(number: int) -> str:
    """Returns the path in the store of the manifest of a numbered commit."""
    return f"{MANIFESTS}/{number:012}.json"


def working_copy_path(sha256: str) -> str:
    """Returns the path in the store of the working copy of the photo with this checksum."""
    return f"{WORKING}/{sha256[:2]}/{sha256}.jpg"


def close_up_paths(sha256: str) -> list[str]:
    """Returns the paths in the store that a photo's close-ups take, in order."""
    stem = working_copy_path(sha256).removesuffix(".jpg")
    return [f"{stem}.close-up-{number + 1}.jpg" for number in range(MOST_CLOSE_UPS)]


def download_path(url: str) -> str:
    """Returns the path in the store at which the photo from a URL is kept once downloaded."""
    digest = hashlib.sha256(url.encode()).hexdigest()
    return f"{DOWNLOADS}/{digest[:2]}/{digest}"
