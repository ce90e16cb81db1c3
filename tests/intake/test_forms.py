"""Exports of ODK Central and KoboToolbox."""

import io
import zipfile
from datetime import date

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
