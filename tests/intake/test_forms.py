"""Exports of ODK Central and KoboToolbox."""

import io
import zipfile
from datetime import date

import openpyxl
import pytest

from bitesurv.errors import InputError, Reason
from tests.intake.platforms.test_exports import facts, text

ODK = {
    "SubmissionDate": "2024-07-18T09:00:00.000Z",
    "today": "2024-07-16",
    "visit-date": "2024-07-15",
    "visit-spot-Latitude": "41.5",
    "visit-spot-Longitude": "2.1",
    "visit-spot-Altitude": "12",
    "visit-spot-Accuracy": "5",
    "visit-from_above": "1.jpg",
    "owner_signature": "2.jpg",
    "KEY": "uuid:01",
    "SubmitterName": "team1",
    "ReviewState": "",
}
KOBO = {
    "start": "2024-07-15 10:00:00.000000+02:00",
    "_start-geopoint_latitude": "40.0",
    "_start-geopoint_longitude": "1.0",
    "Where is it?": "41.5 2.1 12 5",
    "_Where is it?_latitude": "41.5",
    "_Where is it?_longitude": "2.1",
    "_Where is it?_precision": "5",
    "Take a photo": "my photo (1)-10_2_3.jpg",
    "Take a photo_URL": "https://kf.invalid/api/v2/assets/a/data/61/attachments/b/",
    "_id": "61",
    "_uuid": "edited",
    "_submission_time": "2024-07-18 09:00:00",
    "_validation_status": "",
    "_submitted_by": "ann",
    "meta/rootUuid": "uuid:first",
}
PLACE = {"latitude": 41.5, "longitude": 2.1, "uncertainty_m": 5, "observed_on": date(2024, 7, 15)}


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_odk_photos_lie_in_media_and_in_repeats(read):
    repeat = "view,PARENT_KEY,KEY\n3.jpg,uuid:01,uuid:01/more[1]\n"
    media = {f"media/{n}.jpg": str(n) for n in (1, 2, 3)}
    reading = read(zipped({"bites.csv": text(ODK), "bites-more.csv": repeat, **media}), "a.zip")
    assert [row.source.read(9) for row in reading.submissions] == [b"1", b"3"]
    expected = PLACE | {"report_id": "uuid:01", "reporter": "team1"}
    assert all(facts(row, expected) == expected for row in reading.submissions)
    assert reading.notes == ["Pictures that are no report's photo are left out: 1."]


def test_a_rejected_submission_is_withdrawn_with_its_photo(read):
    files = {"bites.csv": text(ODK | {"ReviewState": "rejected"}), "media/1.jpg": ""}
    kobo = text(KOBO | {"_validation_status": "Not Approved"}, ";")
    rows = [*read(zipped(files), "a.zip").submissions, *read(kobo).submissions]
    assert [(row.file, row.rejection) for row in rows] == [("", Reason.WITHDRAWN)] * 2


def test_without_a_date_question_the_day_of_filling_in_is_used_and_named(read):
    form = {header.replace("visit-date", "seen"): cell for header, cell in ODK.items()}
    reading = read(text(form))
    assert reading.submissions[0].observed_on == date(2024, 7, 16)
    assert "'today'" in reading.notes[0]
    [row] = read(text(form), columns={"observed_at": "seen"}).submissions
    assert row.observed_on == date(2024, 7, 15)


def test_two_points_are_asked_about(read):
    form = text(ODK | {"home-Latitude": "40", "home-Longitude": "1", "home-Accuracy": "9"})
    with pytest.raises(InputError, match="could each be `latitude`"):
        read(form)
    [row] = read(form, columns={"latitude": "home-Latitude"}).submissions
    assert (row.latitude, row.longitude, row.uncertainty_m) == (40, 1, 9)


def test_kobo_photos_lie_in_their_submissions_folder_or_else_behind_a_link(read, tmp_path):
    [row] = read(text(KOBO, ";")).submissions
    expected = PLACE | {"report_id": "61", "reporter": "ann", "file": KOBO["Take a photo_URL"]}
    assert facts(row, expected) == expected
    files = {f"ann/attachments/f/{uuid}/my_photo_1-10_2_3.jpg": uuid for uuid in ("a", "first")}
    (tmp_path / "media.zip").write_bytes(zipped(files))
    [row] = read(text(KOBO, ";"), photo_root=str(tmp_path / "media.zip")).submissions
    assert row.source.read(9) == b"first"


@pytest.mark.parametrize("form", [ODK, KOBO])
def test_the_case_of_headers_does_not_matter(read, form):
    [row] = read(text({header.upper(): cell for header, cell in form.items()})).submissions
    assert facts(row, PLACE) == PLACE


def test_each_find_of_a_repeat_keeps_its_own_point_date_and_photos(read):
    visit = {header: cell for header, cell in ODK.items() if not cell.endswith(".jpg")}
    files = {
        "round.csv": text(visit),
        "round-find.csv": "date,spot-Latitude,spot-Longitude,photo,PARENT_KEY,KEY\n"
        ",41.98,2.82,1.jpg,uuid:01,uuid:01/find[1]\n"
        "2024-07-14,41.15,1.25,2.jpg,uuid:01,uuid:01/find[2]\n",
        "round-view.csv": "view,PARENT_KEY,KEY\n3.jpg,uuid:01/find[2],uuid:01/find[2]/view[1]\n",
    } | {f"media/{n}.jpg": str(n) for n in (1, 2, 3)}
    rows = read(zipped(files), "a.zip").submissions
    assert [
        (r.report_id, r.file, r.latitude, r.uncertainty_m, r.observed_on.day) for r in rows
    ] == [
        ("uuid:01/find[1]", "media/1.jpg", 41.98, None, 15),
        ("uuid:01/find[2]", "media/2.jpg", 41.15, None, 14),
        ("uuid:01/find[2]", "media/3.jpg", 41.15, None, 14),
    ]


def test_kobos_repeats_are_further_sheets(read):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    finds = [
        ("_at_latitude", "_at_longitude", "label", "_submission__uuid"),
        (40, 3, "culex", "edited"),
    ]
    for sheet, rows in (
        (book.active, zip(*KOBO.items(), strict=True)),
        (book.create_sheet("find"), finds),
    ):
        for row in rows:
            sheet.append(row)
    book.save(saved)
    rows = read(saved.getvalue(), "a.xlsx").submissions
    assert [(row.report_id, row.latitude, row.expert_label, row.reporter) for row in rows] == [
        ("61", 41.5, None, "ann"),
        ("61/find[1]", 40, "culex", "ann"),
    ]
