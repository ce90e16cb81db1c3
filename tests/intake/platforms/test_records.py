"""Distrusted places, plain Darwin Core tables, and cells with several photos."""

import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.errors import InputError
from bitesurv.intake.photo_cells import photos_of
from bitesurv.intake.submission import final_place_and_date
from bitesurv.photos.exif import Capture
from bitesurv.tabular.cells import word_of, words_of
from bitesurv.tabular.dates import at_midnight, parse_when
from bitesurv.tabular.numbers import parse_all_degrees, parse_degrees
from tests.intake.platforms.test_exports import OBSERVATION, OCCURRENCE, facts, text
from tests.intake.test_forms import zipped

PLAIN = {
    "occurrenceID": "ex:1",
    "type": "Event",
    "basisOfRecord": "HumanObservation",
    "scientificName": "Aedes albopictus",
    "eventDate": "2024-07-15",
    "decimalLatitude": "44.5",
    "decimalLongitude": "11.3",
}
CASUAL = OBSERVATION | {"quality_grade": "casual"}


def renamed(row, old, new):
    return {new if header == old else header: cell for header, cell in row.items()}


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (OCCURRENCE | {"issue": "COORDINATE_ROUNDED;COUNTRY_COORDINATE_MISMATCH"}, "MISMATCH"),
        (OCCURRENCE | {"issue": "PRESUMED_NEGATED_LONGITUDE"}, "NEGATED"),
        (OCCURRENCE | {"issues": "cdround,cucdmis"}, "cucdmis"),
        (OCCURRENCE | {"hasGeospatialIssues": "true"}, "hasGeospatialIssues"),
        (CASUAL, "casual"),
    ],
)
def test_a_distrusted_place_is_named_and_exif_does_not_put_it_back(read, record, named):
    [row] = read(text(record, "\t")).submissions
    settled = final_place_and_date(row, Capture(30.3, 97.7))
    assert (settled.latitude, settled.longitude) == (None, None)
    [problem] = settled.problems
    assert named in problem


@pytest.mark.parametrize(
    "record",
    [
        OCCURRENCE | {"issue": "COORDINATE_ROUNDED;GEODETIC_DATUM_ASSUMED_WGS84"},
        CASUAL | {"image_url": ""},
        CASUAL | {"observed_on": "", "time_observed_at": ""},
    ],
)
def test_other_flags_leave_the_place(read, record):
    [row] = read(text(record, "\t")).submissions
    assert row.latitude
    assert not row.problems


@pytest.mark.parametrize(
    "record",
    [
        PLAIN,
        {f"dwc:{term}": cell for term, cell in PLAIN.items() if term != "type"},
        renamed(PLAIN, "occurrenceID", "id"),
        renamed(PLAIN, "occurrenceID", "catalogNumber"),
        renamed(PLAIN, "eventDate", "day") | {"year": "2024", "month": "7", "day": "15"},
    ],
)
def test_a_plain_darwin_core_table(read, record):
    [row] = read(text(record)).submissions
    expected = {
        "platform": "darwin_core",
        "report_id": "ex:1",
        "expert_species": "Aedes albopictus",
        "observed_on": date(2024, 7, 15),
    }
    assert facts(row, expected) == expected


def test_a_volunteers_sheet_that_borrows_terms_confirms_nothing(read):
    [row] = read(text(PLAIN | {"photo": "a.jpg"})).submissions
    assert (row.platform, row.expert_label) == ("table", None)
    with pytest.raises(InputError, match="no column"):
        read(text({term: PLAIN[term] for term in list(PLAIN)[3:]}))


def test_an_archive_without_its_descriptor(read):
    files = {
        "dwca/occurrence.txt": text({"id": "7"} | PLAIN, "\t"),
        "dwca/multimedia.txt": "coreid\tidentifier\n7\thttps://photos.invalid/7\n",
        "dwca/EML.xml": "<eml><dataset><title>Survey</title></dataset></eml>",
    }
    [row] = read(zipped(files), "a.zip").submissions
    assert (row.file, row.dataset) == ("https://photos.invalid/7", "Survey||")


@pytest.mark.parametrize("between", [";", "; ", "|", " | ", ",", ", ", " ", "\n", "\r\n"])
def test_links_in_one_cell_are_one_report(read, between):
    links = [f"https://files.invalid/w_9,h_9/open;v=1?id={n}" for n in "ab"]
    rows = read(f'photo,lat,lon,date\n"{between.join(links)}",41,2,2024-07-15').submissions
    assert [row.file for row in rows] == links
    assert rows[0].report_id == rows[1].report_id is not None


@pytest.mark.parametrize(
    ("cell", "photos"),
    [
        ("https://a.invalid/1;", ["https://a.invalid/1"]),
        ("https://a.invalid/1; b.jpg", ["https://a.invalid/1", "b.jpg"]),
        ("https://a.invalid/?u=https://b.invalid", ["https://a.invalid/?u=https://b.invalid"]),
        ("Rome, Italy; day 1.jpg", ["Rome, Italy; day 1.jpg"]),
        ("[2024] a.jpg", ["[2024] a.jpg"]),
        ("['a.jpg', 'b.jpg']", ["a.jpg", "b.jpg"]),
    ],
)
def test_what_a_cell_names(cell, photos):
    assert photos_of(cell) == photos


def test_a_json_list_of_photos(read):
    record = {"photos": ["a.jpg", "b.jpg"], "lat": 41, "lon": 2, "date": "2024-07-15"}
    assert [row.file for row in read(json.dumps([record])).submissions] == ["a.jpg", "b.jpg"]


@given(st.lists(st.text("-.019, \0NnAaé_", max_size=5) | st.none(), max_size=4))
def test_a_column_is_read_as_its_cells_are(cells):
    assert words_of(cells) == list(map(word_of, cells))
    assert parse_all_degrees(cells, "NS") == [parse_degrees(str(cell), "NS") for cell in cells]


@given(
    st.sampled_from(["3/8/2019", "14 Aug 2019", "2019-08", "43691", "1/8/2019 to 9/8/2019"]),
    st.from_regex(r"[0-2]?[0-9]:[0-6][0-9](:[0-6][0-9])?( PM| UTC)?", fullmatch=True),
)
def test_a_local_time_never_changes_the_day(day, clock):
    written = f"{day} {clock}"
    assert parse_when(at_midnight(written), True) == parse_when(written, True)
