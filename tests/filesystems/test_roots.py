import gzip
import os
import pickle
import struct
import time
import zipfile
import zlib

import pytest

from bitesurv.errors import InputError, Reason, UnusableError
from bitesurv.intake import read_inputs
from bitesurv.settings.night import IntakeSettings


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def pack(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


def table_of(*photos):
    return ("photo,lat,lon,date\n" + "".join(f"{p},1,2,2019-01-02\n" for p in photos)).encode()


def submissions(location, photo_root=None, exclude=()):
    return read_inputs([str(location)], photo_root, IntakeSettings(), exclude).submissions


def contents(rows, max_bytes=100):
    """What a worker gets for each row: its bytes, or why not."""

    def content(row):
        try:
            return row.rejection or pickle.loads(pickle.dumps(row.source)).read(max_bytes)
        except UnusableError as error:
            return error.reason

    return {row.file: content(row) for row in rows}


PHONE = {
    "DCIM/100/IMG_0001.JPG": b"1",
    "DCIM/101/IMG_0001.jpg": b"2",
    "DCIM/101/IMG_0001.MOV": b"video",
    "DCIM/101/._IMG_0001.jpg": b"fork",
    "DCIM/.thumbnails/1.jpg": b"thumbnail",
    "__MACOSX/DCIM/x.jpg": b"fork",
    ".DS_Store": b"",
    "Thumbs.db": b"",
    "big.heic": bytes(101),
}
PHONE_PHOTOS = {
    "DCIM/100/IMG_0001.JPG": b"1",
    "DCIM/101/IMG_0001.jpg": b"2",
    "big.heic": Reason.TOO_LARGE,
}


@pytest.mark.parametrize("save", [put, pack])
def test_a_phones_folder_or_zip(tmp_path, save):
    save(tmp_path / "phone", PHONE)
    intake = read_inputs([str(tmp_path / "phone")] * 2, None, IntakeSettings())
    assert contents(intake.submissions) == PHONE_PHOTOS
    assert len({row.source for row in intake.submissions}) == len(intake.submissions) == 3
    assert "skipped: 1 .mov" in intake.notes[0]


def test_zips_in_a_folder_are_opened_and_a_broken_one_is_a_row(tmp_path):
    pack(tmp_path / "ann.zip", {"a.jpg": b"a", "../b.jpg": b"b", "/c.jpg": b"c"})
    put(tmp_path, {"bob.zip": b"PK\x03\x04 cut short"})
    assert contents(submissions(tmp_path)) == {
        "ann.zip/a.jpg": b"a",
        "ann.zip/../b.jpg": Reason.OUTSIDE_ROOT,
        "ann.zip//c.jpg": Reason.OUTSIDE_ROOT,
        "bob.zip": Reason.CORRUPT,
    }


def test_a_zip_with_its_table_loses_no_photo(tmp_path):
    files = {"trip/list.csv": table_of("A.jpg", "gone.jpg"), "trip/a.jpg": b"a", "b.jpg": b"b"}
    pack(tmp_path / "trip.zip", files)
    rows = submissions(tmp_path / "trip.zip")
    assert contents(rows) == {"A.jpg": b"a", "gone.jpg": Reason.MISSING, "b.jpg": b"b"}
    assert [row.latitude for row in rows] == [1, 1, None]


def test_a_damaged_entry_costs_only_itself(tmp_path):
    pack(path := tmp_path / "a.zip", {"a.jpg": b"first", "b.jpg": b"second"})
    path.write_bytes(path.read_bytes().replace(b"first", b"frost"))
    assert contents(submissions(path)) == {"a.jpg": Reason.CORRUPT, "b.jpg": b"second"}


@pytest.mark.parametrize("save", [put, pack])
def test_tomorrows_photo_of_the_same_name_is_another(tmp_path, save):
    stamps = set()
    for content in (b"monday", b"sunday"):
        time.sleep(0.02)  # a tick of the file system's clock
        save(tmp_path / "new", {"IMG_0001.jpg": content})
        if save is put:  # as a copy that keeps the time of modification would
            os.utime(tmp_path / "new/IMG_0001.jpg", ns=(0, 0))
        [row] = submissions(tmp_path / "new")
        assert row.source.read(100) == content
        stamps.add(row.source.stamp())
    assert len(stamps) == 2


def test_stores_inside_a_folder_are_no_input(tmp_path):
    files = {"a.jpg": b"a", "out/x.jpg": b"", "old/x.jpg": b"", "old/record/manifests/1": b""}
    put(tmp_path, files)
    assert contents(submissions(tmp_path, exclude=[str(tmp_path / "out")])) == {"a.jpg": b"a"}


def test_a_name_that_is_no_text_can_be_stored(tmp_path):
    put(tmp_path, {os.fsdecode(b"caf\xe9.jpg"): b"a"})
    [row] = submissions(tmp_path)
    assert (row.file + row.source.stamp()).encode().startswith(b"caf")
    assert row.source.read(1) == b"a"


def test_no_path_or_link_leaves_the_root(tmp_path):
    root = tmp_path / "photos"
    put(
        tmp_path, {"private.jpg": b"no", "photos2/a.jpg": b"no", "photos/june/Cafe\u0301.JPG": b"a"}
    )
    (root / "out.jpg").symlink_to(tmp_path / "private.jpg")
    (root / "up").symlink_to(tmp_path)
    (root / "in.jpg").symlink_to("june/Cafe\u0301.JPG")
    (root / "loop.jpg").symlink_to("loop.jpg")
    os.mkfifo(root / "pipe.jpg")
    outside = [
        *("../private.jpg", "june/../../private.jpg", "..\\private.jpg", "out.jpg", "OUT.jpg"),
        *("up/private.jpg", f"{tmp_path}/photos2/a.jpg", f"{root}/../private.jpg", "C:\\a\\in.jpg"),
    ]
    inside = ["in.jpg", "June\\café.jpg", f"{root}/in.jpg", "C:\\Users\\Ann\\june\\Café.JPG"]
    missing = ["pipe.jpg", "loop.jpg", "june", "none.jpg", "x" * 300]
    put(tmp_path, {"t.csv": table_of(*outside, *inside, *missing)})
    assert contents(submissions(tmp_path / "t.csv", str(root))) == {
        **dict.fromkeys(outside, Reason.OUTSIDE_ROOT),
        **dict.fromkeys(inside, b"a"),
        **dict.fromkeys(missing, Reason.MISSING),
    }
    assert contents(submissions(root)) == {
        **dict.fromkeys(["in.jpg", "june/Cafe\u0301.JPG"], b"a"),
        **dict.fromkeys(["out.jpg", "up"], Reason.OUTSIDE_ROOT),
        **dict.fromkeys(["loop.jpg", "pipe.jpg"], Reason.MISSING),
    }


def test_what_is_not_there_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"none.csv does not exist"):
        submissions(tmp_path / "none.csv")
    with pytest.raises(InputError, match=r"photos does not exist"):
        submissions(tmp_path, str(tmp_path / "photos"))


@pytest.mark.parametrize("save", [put, pack])
def test_bins_and_snapshots_are_left_out(tmp_path, save):
    bins = ["#recycle", "a/@Recycle", "$RECYCLE.BIN/S-1", "#snapshot/1", ".Trash-1000/files"]
    bins.append("iCloud Photos Part 1 of 1/Recently Deleted")
    bins += ["@Recently-Snapshot/1", "Takeout/Google Photos/Trash"]
    kept = {"trash/tyre.jpg": b"a", "#1/a.jpg": b"b"}
    save(tmp_path / "nas", {f"{folder}/gone.jpg": b"no" for folder in bins} | kept)
    assert contents(submissions(tmp_path / "nas")) == kept


BESIDE = {
    "a.jpg.json": b'{\n  "title": "a.jpg",\n  "geoData": {\n    "latitude": 1\n  }\n}',
    "list.json": b"[[1, 2], [3",
    "notes.csv": "piège,coût\n1,2\n".encode("cp1252"),
    "budget.xlsx": b"PK\x03\x04 cut short",
    "logs.tar.gz": gzip.compress(bytes(range(256))),
    "meta.xml": b"<album/>",
}


@pytest.mark.parametrize("save", [put, pack])
@pytest.mark.parametrize("name", BESIDE)
def test_a_file_beside_the_photos_is_passed_over(tmp_path, save, name):
    save(tmp_path / "in", {"a.jpg": b"a", name: BESIDE[name]})
    intake = read_inputs([str(tmp_path / "in")], None, IntakeSettings())
    assert contents(intake.submissions) == {"a.jpg": b"a"}
    if (name, save) == ("budget.xlsx", put):  # In an inbox, it may well hold reports.
        assert (intake.notes, [name in fault for fault in intake.faults]) == ([], [True])
    else:
        assert f"skipped: 1 .{name.split('.')[-1]}" in intake.notes[0]


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("t.csv", b"photo,lat,lon,date\na.jpg,1,2,01/02/2019\n", "date_order"),
        ("t.csv", table_of("a.jpg", "é.jpg").decode().encode("cp1252"), "encoding"),
        ("t.json", b'[{"photo": "a.jpg", "lat": 1, "lon": 2, "date": "2019-01-02"}, {', "JSON"),
    ],
)
def test_a_faulty_table_of_the_photos_is_still_refused(tmp_path, name, table, cause):
    pack(tmp_path / "in.zip", {"a.jpg": b"a", name: table})
    with pytest.raises(InputError, match=cause):
        submissions(tmp_path / "in.zip")


def test_only_a_file_that_is_needed_must_be_unpackable(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "in.zip", "w") as archive:
        archive.writestr("t.csv", table_of("a.jpg", "notes.txt"))
        archive.writestr("a.jpg", b"a")
        archive.writestr("notes.txt", b"notes", zipfile.ZIP_BZIP2)
    assert contents(submissions(path)) == {"a.jpg": b"a", "notes.txt": Reason.UNSUPPORTED_FORMAT}
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.jpg", b"b", zipfile.ZIP_BZIP2)
    with pytest.raises(InputError, match="unusual compression"):
        submissions(path)


@pytest.mark.parametrize(
    ("name", "written", "has_unicode_path"),
    [
        ("jardín/año.jpg", "jardi\u0301n/an\u0303o.jpg".encode(), False),  # macOS
        ("São João/Ø.jpg", "São João/Ø.jpg".encode("cp850"), False),  # Windows' Explorer
        ("сад/комар.jpg", "сад/комар.jpg".encode("cp866"), True),
    ],
)
def test_a_zip_keeps_names_that_are_not_flagged_as_utf8(tmp_path, name, written, has_unicode_path):
    entry = zipfile.ZipInfo("x" * len(written))  # Python would flag any other name
    if has_unicode_path:
        field = struct.pack("<BI", 1, zlib.crc32(written)) + name.encode()
        entry.extra = struct.pack("<HH", 0x7075, len(field)) + field
    pack(path := tmp_path / "in.zip", {entry: b"a", "t.csv": table_of(name)})
    path.write_bytes(path.read_bytes().replace(entry.filename.encode(), written))
    assert contents(submissions(path)) == {name: b"a"}
