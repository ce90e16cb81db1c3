"""Bites and breeding sites through the night's stages, and a stray year among the traps."""

import json

from PIL import Image

from bitesurv.errors import Reason
from bitesurv.intake.submission import Submission
from bitesurv.night.context import Job, Progress
from bitesurv.night.read import read_job
from bitesurv.settings import Settings
from tests.demo.nights import models
from tests.nights import encounters, picture

HEADER = "report_id,lat,lon,date,type,photo\n"


def sheet(path, *rows):
    lines = (f"{name},41.4,2.1,2019-07-01,{kind},{photo}\n" for name, kind, photo in rows)
    path.write_text(HEADER + "".join(lines))
    return path


def test_the_senders_word_stands_whatever_the_photo_shows(run, store, inbox):
    picture(1).save(inbox / "insect.jpg")
    picture(2, "irrelevant", "other").save(inbox / "drain.jpg")
    Image.new("RGB", (200, 200), (2, 2, 2)).save(inbox / "dark.jpg")
    rows = [
        ("1 adult", "adult", "insect.jpg"),
        ("2 same picture", "site", "insect.jpg"),
        ("3 drain", "site", "drain.jpg"),
        ("4 dark", "site", "dark.jpg"),
        ("5 lost", "site", "lost.jpg"),
        ("6 none", "site", ""),
        ("7 bite", "bite", ""),
    ]
    tally, _ = run(sheet(inbox / "a.csv", *rows))
    assert tally.statuses == {"classified": 6, "uncertain": 0, "duplicate": 0, "rejected": 1}
    assert encounters(store, "report_id, label, model_label, reason", "photos") == [
        ("1 adult", "aedes", "aedes", None),
        *((name, "breeding_site", None, None) for name, *_ in rows[1:4]),
        ("5 lost", None, None, "missing"),
        ("6 none", "breeding_site", None, None),
        ("7 bite", "bite", None, None),
    ]
    assert encounters(store, "kind, reports, with_photo, without_photo", "bites_and_sites") == [
        ("bite", 1, 0, 1),
        ("breeding_site", 5, 3, 2),
    ]
    assert run(inbox / "a.csv")[0].reports["unchanged"] == 7


def test_sheets_of_bites_and_of_sites_may_use_the_same_ids(run, store, inbox):
    run(sheet(inbox / "bites.csv", (1, "bite", "")), sheet(inbox / "sites.csv", (1, "site", "")))
    assert encounters(store, "label") == [("bite",), ("breeding_site",)]


def test_correcting_the_type_of_a_photo(run, store, inbox):
    picture(1).save(inbox / "1.jpg")
    for kind, label in (("adult", "aedes"), ("site", "breeding_site"), ("Adult", "aedes")):
        run(sheet(inbox / "a.csv", (1, kind, "1.jpg")))
        assert encounters(store, "label") == [(label,)]


def test_mosquito_alerts_rows_count_as_they_were_stored_before_and_once_when_given_again(
    run, store, inbox
):
    site = {"rejection": Reason.IRRELEVANT, "detail": "it is a site report"}
    bite = {"rejection": Reason.NO_PHOTO, "guess": "mosquito bite"}
    run(
        submissions=[
            Submission("mosquito_alert", kind, "", None, line=line, **fields)
            for line, (kind, fields) in enumerate({"site": site, "bite": bite}.items())
        ]
    )
    expected = [("breeding_site", "breeding_site", "reporter"), ("skin", "bite", "reporter")]
    assert encounters(store, "subject, label, labelled_by") == expected
    place = {"creation_time": "2022-03-01T10:00:00Z", "lat": 41.9, "lon": 2.8}
    export = [place | {"version_UUID": kind, "type": kind} for kind in ("site", "bite")]
    (inbox / "all_reports.json").write_text(json.dumps(export))
    run(inbox / "all_reports.json")
    assert encounters(store, "subject, label, labelled_by") == expected


def test_a_stray_date_among_the_traps_is_named(store, inbox):
    days = ("1919-07-01", "2019-07-01")
    rows = "".join(f"41.4,2.1,A,{day},culex,9\n" for day in days)
    (inbox / "traps.csv").write_text(f"latitude,longitude,trap,date,taxon,count\n{rows}")
    settings = Settings(models=models(), surveillance={"tables": {"traps": inbox / "traps.csv"}})
    notes, progress = [], Progress()
    progress.note = notes.append
    read_job(Job([str(sheet(inbox / "a.csv"))], str(store)), settings, None, progress)
    assert [note for note in notes if "catches on 1919-07-01, years before" in note]
