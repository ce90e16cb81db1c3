"""Windows' rules for paths, played with `ntpath` over a real folder. No Windows is run."""

import errno
import ntpath
import os
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import pytest

from bitesurv.errors import Reason, UnusableError
from bitesurv.filesystems import disk, roots
from bitesurv.filesystems.disk import DiskRoot
from bitesurv.filesystems.roots import is_inside, path_inside, split_location
from tests.filesystems.test_roots import put


@pytest.fixture(params=["C:\\", "\\\\nas\\share\\", "\\\\?\\C:\\"])
def drive(request, tmp_path, monkeypatch):
    """Makes `tmp_path` that drive. Its links to folders act as junctions, which are walked into."""
    drive = request.param

    def local(location):
        assert "/" not in location  # a path that starts with \\?\ takes no other slash
        assert f"{location}\\".startswith(drive), "another drive or host was touched"
        return tmp_path / location[len(drive) :].replace("\\", "/")

    def on_windows(path):
        return drive + "\\".join(Path(path).relative_to(tmp_path).parts)

    def stat(location):
        if set(location[len(drive) :]) & set("?*:"):
            raise OSError(errno.EINVAL, "The filename syntax is incorrect")
        return local(location).stat()

    def walk(top, onerror):
        for folder, folders, names in os.walk(local(top), onerror=onerror, followlinks=True):
            yield on_windows(folder), folders, names

    on_disk = {
        "realpath": lambda location: on_windows(local(location).resolve()),
        "lexists": lambda location: os.path.lexists(local(location)),
        "isdir": lambda location: local(location).is_dir(),
    }
    windows = SimpleNamespace(
        sep="\\",
        path=SimpleNamespace(**vars(ntpath) | on_disk),
        stat=stat,
        lstat=lambda location: local(location).lstat(),
        walk=walk,
        listdir=lambda location: os.listdir(local(location)),
    )
    for module in (disk, roots):
        monkeypatch.setattr(module, "os", windows)
    put(tmp_path, {"Photos/june/a.jpg": b"", "Photos/b.jpg": b"", "Photos2/c.jpg": b""})
    (tmp_path / "Photos/out").symlink_to(tmp_path / "Photos2")
    (tmp_path / "Photos/june/loop").symlink_to(tmp_path / "Photos")
    disk._spellings.cache_clear()
    return drive


def found(root, written):
    try:
        return root.photo(path_inside(root, written)).locate()[0]
    except UnusableError as error:
        return error.reason


def test_a_folders_photos_are_found_and_named_with_slashes(drive):
    root = DiskRoot(f"{drive}Photos")
    assert {path: found(root, path) for path, _ in root.files()} == {
        "b.jpg": str(PureWindowsPath(drive, "Photos/b.jpg")),
        "june/a.jpg": str(PureWindowsPath(drive, "Photos/june/a.jpg")),
        "out": Reason.OUTSIDE_ROOT,
    }


def test_a_whole_drive_can_be_the_root(drive):
    root = DiskRoot(drive, frozenset([f"{drive}Photos"]))
    assert [found(root, path) for path, _ in root.files()] == [f"{drive}Photos2\\c.jpg"]


def test_a_tables_paths_stay_inside_the_root(drive):
    root = DiskRoot(f"{drive}Photos")
    for inside in ("june/a.jpg", "JUNE\\A.jpg", f"{drive.lower()}PHOTOS\\june\\a.jpg"):
        assert found(root, inside) == f"{drive}Photos\\june\\a.jpg"
    for outside in (
        *("..\\Photos2\\c.jpg", "out\\c.jpg", "\\Photos2\\c.jpg", "D:\\b.jpg", "\\\\.\\NUL"),
        *(f"{drive}Photos2\\c.jpg", f"{drive}Photos\\..\\Photos2\\c.jpg", "\\\\host\\x\\b.jpg"),
    ):
        assert found(root, outside) == Reason.OUTSIDE_ROOT, outside
    for impossible in ("D:b.jpg", "june/D:/b.jpg", "b?.jpg"):
        assert found(root, impossible) == Reason.MISSING, impossible


@pytest.mark.parametrize(
    ("folder", "location", "expected"),
    [
        ("C:\\Photos", "c:/photos/a.jpg", True),
        ("C:\\Photos", "\\\\?\\C:\\Photos\\a.jpg", True),
        ("\\\\nas\\a", "\\\\?\\UNC\\NAS\\a\\b.jpg", True),
        ("C:\\Photos", "D:\\Photos\\a.jpg", False),
        ("\\\\nas\\a", "\\\\nas\\ab\\c.jpg", False),
        ("s3://bucket/a", "s3://bucket/A/b.jpg", False),
    ],
)
def test_containment(drive, folder, location, expected):
    assert is_inside(folder, location) == expected


def test_a_tables_folder_is_found(drive):
    assert split_location(f"{drive}june\\t.csv") == (f"{drive}june", "t.csv")
    assert split_location("s3://bucket/t\\1.csv") == ("s3://bucket", "t\\1.csv")
