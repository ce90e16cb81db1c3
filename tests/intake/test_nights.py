"""Inputs through whole nights, down to the published tables."""

import csv
import io
import json
import zipfile
import zlib
from collections import Counter

from PIL import ExifTags, Image

from bitesurv.intake.platforms.mosquito_alert import PHOTO_SITE
from tests.demo.nights import drawing, night, query
from tests.intake.platforms.test_exports import OBSERVATION, OCCURRENCE, REPORT, text
from tests.intake.server import serving

PHOTO_HOSTS = (
    PHOTO_SITE,
    "https://static.inaturalist.org",
    "https://inaturalist-open-data.s3.amazonaws.com",
    "https://bugguide.net",
    "http://www.boldsystems.org",
)


def a_drawing_for_each_path(request):
    request.reply(body=drawing(zlib.crc32(request.path.encode()), "other_insect"))


def test_an_unreachable_photo_is_fetched_on_a_night_whose_input_lacks_it(tmp_path):
    store, table = tmp_path / "store", tmp_path / "table.csv"
    header = "report_id,photo,lat,lon,date,reporter\n"
    rows = "select status, reason, reporter, observed_on::text from photos"
    with serving(lambda request: request.reply(503)) as server:
        table.write_text(f"{header}1,{server.url}/a.jpg,41.4,2.1,2019-07-01T23:00Z,ann")
        night(store, table, server=server)
        [(_, reason, reporter, _)] = query(store, rows)
        assert reason == "unreachable"
        table.write_text(header)
        assert night(store, table, server=server).tally.total == 0
        server.answer = a_drawing_for_each_path
        assert night(store, table, server=server).tally.total == 1
        assert query(store, rows) == [("classified", None, reporter, "2019-07-02")]
        assert night(store, table, server=server).tally.total == 0


def test_later_nights_replace_versions_and_correct_rows(tmp_path):
    store = tmp_path / "store"

    def counted_after(*contents):
        paths = [tmp_path / f"input-{number}" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content)
        night(store, *paths)
        return dict(query(store, "select report_id, label from encounters"))

    first = REPORT | {"movelab_annotation_euro": {"class_name": "Aedes albopictus"}}
    second = first | {"version_UUID": "v2", "movelab_annotation_euro": {"class_name": "Culex sp."}}
    other = first | {"version_UUID": "w1", "creation_time": "2022-03-02T10:00:00.1Z"}
    link = {"occurrenceID": "https://www.inaturalist.org/observations/77"}
    same = OCCURRENCE | link | {"species": "Aedes albopictus", "eventDate": "2020-06-18"}
    same |= {"decimalLatitude": "38.9", "decimalLongitude": "-91.7"}
    sheet = "report_id,lat,lon,date,label\n9,41.4,2.1,2019-07-01,"
    old = json.dumps([first, other]), text(OBSERVATION), text(same, "\t")
    assert counted_after(*old, sheet + "tick") == {
        "v1": "aedes", "w1": "aedes", "77": "aedes", "9": "tick"
    }  # fmt: skip

    changed = {"updated_at": "2021-01-01 10:00:00 UTC", "scientific_name": "Culex pipiens"}
    new = json.dumps([second, other | {"latest_version": False}]), text(OBSERVATION | changed)
    expected = {"v2": "culex", "77": "culex", "9": "culex"}
    assert counted_after(*new, sheet + "culex") == expected
    assert counted_after(*old) == expected


def tab_separated(file):
    lines = io.TextIOWrapper(file, "utf-8")
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def test_the_real_exports_give_the_counts_that_their_files_hold(test_data, tmp_path):
    """The expected values come from the standard library's readers alone."""
    folder, store = test_data / "surveillance/formats", tmp_path / "store"
    with zipfile.ZipFile(folder / "gbif_dwca_amblyomma.zip") as archive:
        ticks = tab_separated(archive.open("occurrence.txt"))
        media = tab_separated(archive.open("multimedia.txt"))
    with (folder / "gbif_simple_culicidae.csv").open("rb") as file:
        traps = tab_separated(file)
    with (folder / "inaturalist_export.csv").open(encoding="utf-8") as file:
        observations = list(csv.DictReader(file))
    reports = [row for path in folder.glob("*.json") for row in json.loads(path.read_bytes())]
    adults = [
        row
        for row in reports
        if row["type"] == "adult"
        and row["latest_version"] is not False
        and row["final_expert_status_text"] != -1
    ]
    adults = list({row["creation_time"]: row for row in adults}.values())
    validated = [row for row in adults if row["movelab_annotation"]]

    # The photos of a record whose owner hides its place are not taken.
    private = {row["gbifID"] for row in ticks if "hidden" in row["informationWithheld"]}
    media = [row for row in media if row["gbifID"] not in private]

    # Each URL must lead to this test's server before anything may be fetched.
    urls = [row["identifier"] for row in media] + [row["image_url"] for row in observations]
    assert all(url.startswith(tuple(f"{host}/" for host in PHOTO_HOSTS)) for url in urls)
    with serving(a_drawing_for_each_path) as server:
        mirrors = dict.fromkeys(PHOTO_HOSTS, server.url)
        outcome = night(store, folder, server=server, mirrors=mirrors)

    without_photo = len(ticks) - len({row["gbifID"] for row in media})
    assert outcome.tally.total == len(urls) + without_photo + len(traps) + len(reports)
    assert len(server.requests) == len(set(urls)) + len(validated)
    assert outcome.tally.reasons["absent"] == sum(r["occurrenceStatus"] == "ABSENT" for r in traps)
    assert query(store, "select count(*) from photos where licence is null") == [(0,)]

    def expert_species(row):
        if euro := row.get("movelab_annotation_euro"):
            return euro["class_name"]
        return f"Aedes {row['movelab_annotation']['classification']}"

    expected = Counter(row["species"] for row in ticks)
    expected += Counter(row["species"] for row in traps if row["occurrenceStatus"] == "PRESENT")
    expected += Counter(map(expert_species, validated))
    expected["other_insect"] = sum(row["quality_grade"] == "research" for row in observations)
    expected["culex"] = expected.pop("Culex sp.")
    for no_label in ("Aedes none", "Other species", "Not sure"):
        del expected[no_label]
    by_experts = "from encounters where labelled_by = 'expert'"
    found = query(store, f"select coalesce(species, label), count(*) {by_experts} group by all")
    assert dict(found) == expected

    whole_years = sum(
        len(r["eventDate"]) == 4 and r["occurrenceStatus"] == "PRESENT" for r in traps
    )
    on_map = "period_start is not null and observed_until - observed_on > 6"
    assert query(store, f"select count(*) from encounters where {on_map}") == [(0,)]
    years = "select count(*) from encounters where observed_until - observed_on > 360"
    assert query(store, years) == [(whole_years,)]


def test_a_flagged_place_stays_off_the_map_whenever_its_photo_comes(tmp_path):
    store, table = tmp_path / "store", tmp_path / "table.csv"
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (30, 18, 0), 3: "E", 4: (97, 42, 0)}
    Image.open(io.BytesIO(drawing(1))).save(photo := io.BytesIO(), "JPEG", exif=exif)
    flagged = OCCURRENCE | {"issue": "COUNTRY_COORDINATE_MISMATCH"}
    with serving(lambda request: request.reply(body=drawing(2))) as server:
        # One record is flagged after its photo came, and another's photo comes a night late.
        table.write_text(text(OCCURRENCE | {"associatedMedia": f"{server.url}/a"}, "\t"))
        night(store, table, server=server)
        server.answer = lambda request: request.reply(503)
        late = flagged | {"gbifID": "6", "associatedMedia": f"{server.url}/b"}
        table.write_text(text(late, "\t") + "\t".join([*flagged.values(), ""]))
        night(store, table, server=server)
        server.answer = lambda request: request.reply(body=photo.getvalue())
        table.write_text("\t".join(late))
        night(store, table, server=server)
    rows = query(store, "select report_id, latitude from photos where sha256 is not null")
    assert sorted(rows) == [("5", None), ("6", None)]
