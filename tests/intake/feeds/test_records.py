"""What the APIs' records mean, fetched or saved."""

import csv
import gzip
import io
import json

import pytest
from pydantic import ValidationError

from bitesurv.errors import InputError
from bitesurv.intake import read_inputs
from bitesurv.settings import Settings
from bitesurv.settings.night import IntakeSettings
from tests.intake.feeds.platforms import MosquitoAlert
from tests.intake.feeds.test_paging import Follower

BITE, SITE = {"counts": {"total": 0, "head": 0}}, {"site_type": "storm_drain"}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "saved").write_bytes(content.encode() if isinstance(content, str) else content)
        [reading] = read_inputs([str(tmp_path / "saved")], None, IntakeSettings()).readings
        return reading

    return read


def reports(*changes):
    platform = MosquitoAlert()
    platform.url = "https://photos.example"
    for number, fields in enumerate(changes, start=1):
        platform.add(number, photos=2, **fields)
    return list(platform.records.values())


def page(records, count=None):
    return {"count": count or len(records), "next": None, "previous": None, "results": records}


def as_csv(records):
    """As the API writes it: with dotted headers, and without lists."""

    def cells(value, path):
        if isinstance(value, dict):
            return [cell for key in value for cell in cells(value[key], [*path, key])]
        return [] if isinstance(value, list) else [(".".join(path), value)]

    rows, text = [dict(cells(record, [])) for record in records], io.StringIO()
    writer = csv.DictWriter(text, list({key: 0 for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


FORMS = [
    lambda records: json.dumps(page(records), indent=2),
    lambda records: "\ufeff" + json.dumps(records),
    lambda records: "\n".join(map(json.dumps, records)),
    lambda records: json.dumps([page([record]) for record in records]),
    lambda records: "".join(json.dumps(page([record]), indent=1) for record in records),
    lambda records: gzip.compress(json.dumps(page(records)).encode()),
    as_csv,
]


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_of_mosquito_alert_reads_alike(read, form):
    records = reports({}, {"expert": False}, {"name": "Insecta"}, {"published": False})
    rows = read(form(records)).submissions
    assert [(row.expert_species, row.guess, row.rejection, row.file) for row in rows] == [
        ("Aedes albopictus", None, "unreachable", "https://photos.example/photos/10.jpg"),
        (None, "Aedes albopictus", "unreachable", "https://photos.example/photos/20.jpg"),
        (None, "Insecta", "unreachable", "https://photos.example/photos/30.jpg"),
        (None, None, "withdrawn", ""),
    ]
    assert (rows[0].latitude, rows[0].longitude, rows[0].reporter) == (41.5001, 2.1, "user1")
    assert rows == read(json.dumps(records)).submissions
    for fields, reported in ((BITE, "bite"), (SITE, "breeding_site")):
        [row] = read(form(reports(fields))).submissions
        assert (row.reported, row.file, str(row.observed_on)) == (reported, "", "2021-06-02")


def test_an_observation_that_is_not_yet_identified_has_all_its_photos(read):
    [record] = reports({"mosquito_appearance": {"specie": "culex"}})
    rows = read(json.dumps(record | {"identification": None})).submissions
    assert [(row.guess, row.expert_label) for row in rows] == [("culex", None)] * 2


@pytest.mark.parametrize(
    ("name", "label"), [("Chironomidae", "other_insect"), ("Culicidae", None), ("Culex", "culex")]
)
def test_an_experts_family_is_a_label_if_it_is_no_mosquito(read, name, label):
    [row] = read(json.dumps(reports({})).replace("Aedes albopictus", name)).submissions
    assert row.expert_label == label


def test_saved_pages_say_what_they_lack(read):
    assert read(json.dumps(page([]))).submissions == []
    assert "1 of the 250 reports" in read(json.dumps(page(reports({}), 250))).notes[0]
    with pytest.raises(InputError, match="cut short"):
        read(json.dumps(page(reports({}, {})))[:-40])
    with pytest.raises(InputError, match=r"no column `identification\.result\.taxon\.name`"):
        read(as_csv(reports({})).replace("taxon.name", "n"))
    with pytest.raises(InputError, match="observations, bites and breeding sites apart"):
        read(as_csv(reports(BITE)).replace("counts.", "n."))


def votes(metric, *agreed):
    return {"quality_metrics": [{"metric": metric, "agree": agree} for agree in agreed]}


def test_inaturalists_votes_obscured_places_and_grades(inaturalist_api):
    api = inaturalist_api
    api.add(1, **votes("location", False, False, True))
    api.add(2, **votes("location", False, True), positional_accuracy=12)
    api.add(3, **votes("date", False))
    api.add(4, obscured=True, positional_accuracy=12, public_positional_accuracy=27_000)
    api.add(5, obscured=True, positional_accuracy=12)
    api.add(6, geoprivacy="private", geojson=None)
    api.add(7, expert=False, photos=2)
    api.add(8, captive=True, photos=2)
    api.add(9, photos=1, **votes("evidence", False))
    api.records[9]["quality_grade"] = "casual"
    follower = Follower(api)
    follower.night()
    rows = [follower.rows[str(number)] for number in range(1, 10)]
    assert [bool(row.latitude) for row in rows[:6]] == [False, True, False, True, True, False]
    assert [row.uncertainty_m for row in rows[1:5]] == [12, None, 27_000, 31_500]
    assert rows[0].problems == ("iNaturalist's community voted that the place is wrong",)
    assert (rows[2].rejection, len(rows[2].problems)) == ("irrelevant", 1)
    assert (rows[6].expert_label, rows[6].guess) == (None, "Aedes albopictus")
    assert rows[6].file == f"{api.url}/photos/71/medium.jpg"
    assert (rows[7].rejection, rows[7].file) == ("irrelevant", "")
    assert (rows[0].place_is_wrong, rows[8].latitude, rows[8].file) == (True, None, "")


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"taxa": []}, "at least 1"),
        ({"latitude": 41}, "a circle needs"),
        ({"url": "api.example/v1"}, "no http or https URL"),
        ({"url": "https://ann:secret@api.example/v1"}, "no password"),
    ],
)
def test_a_wrong_feed_is_refused_with_the_settings(wrong, words):
    with pytest.raises(ValidationError, match=words):
        Settings(feeds={"inaturalist": {"taxa": ["Aedes"]} | wrong})
