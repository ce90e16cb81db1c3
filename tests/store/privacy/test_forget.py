import hashlib
import json
import shutil

import duckdb
import pyarrow.parquet as pq
import pytest

from bitesurv.errors import InputError
from bitesurv.filesystems.documents import s3
from bitesurv.filesystems.layout import download_path
from bitesurv.maintenance import removal
from bitesurv.maintenance.forget import forget_and_rebuild
from bitesurv.store.opening import open_store
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.record.schemas import REVIEWS, SUBMISSIONS
from tests.demo.nights import drawing, night, query
from tests.intake.server import serving
from tests.store.commands import command

HEADER = "report_id,photo,lat,lon,date,reporter,label\n"
SECRET = "41.123456,2.123456,2019-03-17"
PUBLIC = "40.4,-3.7,2019-08-01"
PHOTOS = {
    "secret-kept.jpg": drawing(1),
    "secret-second.jpg": drawing(2),
    "secret-broken.jpg": drawing(3)[:900],
    "small-copy.jpg": drawing(1, side=130),
    "smaller-copy.jpg": drawing(1, side=110),
    "unrelated.jpg": drawing(4, "tick"),
}
DOWNLOADS = {"/secret-download.jpg": drawing(5), "/public.jpg": drawing(6, "culex")}


@pytest.fixture(scope="module")
def server():
    with serving(
        lambda r: r.reply(200 if r.path in DOWNLOADS else 404, DOWNLOADS.get(r.path, b""))
    ) as server:
        yield server


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, server):
    folder = tmp_path_factory.mktemp("forget")
    for name, content in PHOTOS.items():
        (folder / name).write_bytes(content)
    (folder / "table.csv").write_text(
        f"{HEADER}secret-1,secret-kept.jpg,{SECRET},secret-ann,\n"
        f"secret-1,secret-second.jpg,{SECRET},,\n"
        f"secret-2,secret-broken.jpg,{SECRET},secret-ann,\n"
        f"secret-3,{server.url}/secret-download.jpg,{SECRET},secret-ann,\n"
        f"secret-4,{server.url}/secret-404.jpg,{SECRET},secret-ann,\n"
        f"secret-5,,{SECRET},secret-ann,tick\n"
        f"1,small-copy.jpg,{PUBLIC},bob,\n"
        f"2,smaller-copy.jpg,{PUBLIC},cy,\n"
        f"3,unrelated.jpg,{PUBLIC},bob,\n"
        f"3,{server.url}/public.jpg,{PUBLIC},cy,\n"
    )
    night(folder / "store", folder / "table.csv", server=server)
    return folder


@pytest.fixture
def store(first_night, tmp_path):
    return shutil.copytree(first_night / "store", tmp_path / "store")


def forget_in(store, reporter=None, report=None):
    request = ForgetRequest(*([id_] if id_ else [] for id_ in (reporter, report)))
    return forget_and_rebuild(str(store), request).change


def everything_in(path):
    """A file's name and bytes, and what they unpack to."""
    rows = []
    if path.suffix == ".parquet":
        rows = pq.read_table(path).to_pylist()
    elif path.suffix == ".duckdb":
        with duckdb.connect(str(path), read_only=True) as database:
            tables = database.execute("select table_name from duckdb_tables()").fetchall()
            rows = [database.execute(f"from {name}").fetchall() for [name] in tables]
    return f"{path.name} {json.dumps(rows, default=str)}".encode() + path.read_bytes()


def traces_of_ann(store):
    rows = [r for r in open_store(store).read(SUBMISSIONS).to_pylist() if r["latitude"] > 41]
    assert len(rows) == 6
    words = {row[name] for row in rows for name in ("submission_id", "sha256", "reporter")}
    words |= {download_path(row["file"]).rpartition("/")[2] for row in rows}
    return {word.encode() for word in {*words, "secret", "41.123456", "2019-03-17"} if word}


def files_with(traces, store):
    contents = {path: everything_in(path) for path in store.rglob("*") if path.is_file()}
    return {
        str(path.relative_to(store).parent)
        for path, content in contents.items()
        if any(trace in content for trace in traces)
    }


def test_no_file_keeps_a_trace_and_the_same_input_brings_none_back(store, first_night, server):
    traces = traces_of_ann(store)
    [[reviewed]] = query(store, "select submission_id from photos where file = 'secret-second.jpg'")
    review = {"review_id": "1", "submission_id": reviewed, "action": "reject"}
    open_store(store).commit({REVIEWS: REVIEWS.rows([review])})
    # What a night leaves when it is killed before, and inside, its commit.
    lost = hashlib.sha256(b"secret").hexdigest()
    part = next((store / "record/submissions").iterdir())
    number = open_store(store).snapshot().manifest.number + 1
    shutil.copy(part, part.with_name(f"{number:012}-0123456789ab.parquet"))
    for path in (
        f"scratch/{lost[:32]}",
        f"working/{lost[:2]}/{lost}.jpg",
        download_path("http://secret"),
    ):
        (store / path).parent.mkdir(exist_ok=True)
        (store / path).write_bytes(b"secret")
    assert {".", "record/verdicts", "record/refused_downloads"} < files_with(traces, store)

    assert forget_in(store, reporter="secret-ann").submissions == 6
    assert files_with(traces, store) == set()
    assert len(list(store.glob("working/*/*"))) == 4
    assert [path.read_bytes() for path in store.glob("downloads/*/*")] == [DOWNLOADS["/public.jpg"]]
    others = query(store, "from photos")

    server.requests.clear()
    night(store, first_night / "table.csv", server=server)
    assert files_with(traces, store) == set()
    assert query(store, "from photos") == others
    assert server.requests == []


def test_the_largest_copy_takes_the_kept_photos_place(store):
    copies = "select file, duplicate_of, label from photos where file like 'small%' order by file"
    assert {kept for _, kept, _ in query(store, copies)} == {"secret-kept.jpg"}
    assert forget_in(store, report="secret-1").submissions == 2
    assert query(store, copies) == [
        ("small-copy.jpg", None, "aedes"),
        ("smaller-copy.jpg", "small-copy.jpg", None),
    ]
    assert query(store, "select count(*) from photos where report_id like 'secret%'") == [(4,)]


@pytest.mark.parametrize("step", ["finish_erasure", "publish"])
def test_a_forget_that_was_cut_short_is_finished_by_the_next(store, monkeypatch, step):
    def stop(*_):
        raise KeyboardInterrupt

    traces = traces_of_ann(store)
    with monkeypatch.context() as patch:
        patch.setattr(removal, step, stop)
        with pytest.raises(KeyboardInterrupt):
            forget_in(store, reporter="secret-ann")
    assert files_with(traces, store)
    forget_in(store, reporter="secret-ann")
    assert files_with(traces, store) == set()


def test_a_wrong_or_shared_id_removes_nothing(store):
    before = query(store, "from photos")
    with pytest.raises(InputError, match="No submission"):
        forget_in(store, reporter="secret-an")
    with pytest.raises(InputError, match="2 reporters"):
        forget_in(store, report="3")
    assert query(store, "from photos") == before
    forget_in(store, report="3", reporter="bob")
    assert [
        file[-10:] for [file] in query(store, "select file from photos where report_id = '3'")
    ] == ["public.jpg"]


def test_a_folders_photo_stays_out_but_tomorrows_of_its_name_gets_in(tmp_path):
    store, photo = tmp_path / "store", tmp_path / "phone/IMG_0001.jpg"
    photo.parent.mkdir()
    photo.write_bytes(drawing(1))
    night(store, photo.parent)
    [[submission_id]] = query(store, "select submission_id from photos")
    forget_in(store, report=submission_id)
    assert night(store, photo.parent).tally.total == 0
    photo.write_bytes(drawing(2))
    assert night(store, photo.parent).tally.total == 1


def test_a_photo_forgotten_under_its_garbled_name_stays_out(tmp_path):
    store, photo = tmp_path / "store", tmp_path / "phone/Cádiz.jpg"
    garbled = photo.with_name(photo.name.encode().decode("cp437"))
    photo.parent.mkdir()
    garbled.write_bytes(drawing(1))
    night(store, photo.parent)
    forget_in(store, report=query(store, "select submission_id from photos")[0][0])
    garbled.rename(photo)
    assert night(store, photo.parent).tally.total == 0


def test_a_forgotten_observation_does_not_come_back_through_gbif(tmp_path):
    store, own, gbif = tmp_path / "store", tmp_path / "own.csv", tmp_path / "gbif.csv"
    own.write_text(
        "id,quality_grade,latitude,longitude,observed_on,user_login,scientific_name\n"
        f"7,research,{SECRET},ann,Aedes"
    )
    gbif.write_text(
        "gbifID,occurrenceID,decimalLatitude,decimalLongitude,eventDate,recordedBy\n"
        f"1,https://www.inaturalist.org/observations/7,{SECRET},Ann Smith\n2,,{PUBLIC},ann"
    )
    night(store, own)
    forget_in(store, reporter="ann")
    night(store, gbif)
    assert query(store, "select platform, report_id from photos") == [("gbif", "2")]


def test_on_s3(s3_bucket, first_night, server, tmp_path):
    night(s3_bucket, first_night / "table.csv", server=server)
    traces = traces_of_ann(s3_bucket)
    forget_in(s3_bucket, reporter="secret-ann")
    s3().get(s3_bucket, str(tmp_path / "store"), recursive=True)
    assert files_with(traces, tmp_path / "store") == set()
    assert len(list(tmp_path.glob("store/working/*/*"))) == 4


def test_every_repeated_option_counts_and_a_remaining_copy_is_named(store):
    [[copy]] = query(store, "select submission_id from photos where file = 'small-copy.jpg'")
    output = command("forget", "--store", store, "--report=secret-1", "--report=secret-5")
    assert "Reports forgotten: 2" in output
    assert "remains under 2 other submissions" in output
    assert copy in output
    command("forget", "--store", store, "--reporter=Secret-Ann", "--reporter= B OB")
    assert query(store, "select count(distinct reporter), count(*) from photos") == [(1, 2)]


def test_a_later_report_under_a_forgotten_id_gets_in_but_no_correction_does(tmp_path):
    store, table = tmp_path / "store", tmp_path / "ann-smith_2019.csv"
    table.write_text(f"{HEADER}1,,{SECRET},,tick\n2,,{SECRET},Ann Smith,tick")
    night(store, table)
    forget_in(store, report="1")
    forget_in(store, reporter="Ann Smith")
    assert files_with({b"ann-smith"}, store) == set()
    table.write_text(
        f"{HEADER}1,,40.4,-3.7,2019-03-17,,tick\n1,,{PUBLIC},,culex\n"
        f"3,,{PUBLIC},annsmith,tick\n3,other.jpg,,,,,\n"
        f"4,other.jpg,{PUBLIC},,\n4,,{PUBLIC},ANN SMITH,tick"
    )
    night(store, table)
    assert query(store, "select expert_label from photos") == [("culex",)]


@pytest.mark.parametrize("reporter", ["", "ann"])
def test_an_id_that_two_reports_share_removes_neither(tmp_path, reporter):
    store, table = tmp_path / "store", tmp_path / "table.csv"
    table.write_text(
        f"{HEADER}1,,{SECRET},{reporter},tick\n1,,41.123456,2.123456,2019-08-01,{reporter},tick"
    )
    night(store, table)
    [[tick]] = query(store, "select submission_id from encounters where month(observed_on) = 3")
    with pytest.raises(InputError, match=f"2 reports.*{tick}"):
        forget_in(store, report="1")
    forget_in(store, report=tick)
    assert night(store, table).tally.reports["unchanged"] == 1
    assert query(store, "select month(observed_on) from encounters") == [(8,)]
