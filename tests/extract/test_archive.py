"""The Darwin Core Archive, as an independent reader sees it."""

import zipfile
from collections import Counter

import pytest
from dwca.darwincore.terms import TERMS
from dwca.read import DwCAReader

from bitesurv.intake import read_inputs
from bitesurv.settings.night import IntakeSettings
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from tests.extract.programme import extract
from tests.surveillance.stores import Programme, photo, report


def records(path):
    with DwCAReader(str(path)) as archive:
        assert archive.descriptor.core.type == "http://rs.tdwg.org/dwc/terms/Occurrence"
        return [
            {term.rpartition("/")[2]: cell for term, cell in row.data.items()} for row in archive
        ]


@pytest.fixture(scope="module")
def default(store, tmp_path_factory):
    out = tmp_path_factory.mktemp("archive") / "dwca.zip"
    return out, extract(store, "dwca", out)


def test_it_holds_what_a_person_identified_and_nobody_else_publishes(default):
    out, said = default
    rows = records(out)
    assert Counter((row["scientificName"], row["taxonRank"]) for row in rows) == {
        ("Aedes albopictus", "species"): 96,
        ("Anopheles", "genus"): 1,  # the reviewer's word, where the model said Aedes
        ("Ixodes", "genus"): 1,
        ("Culicidae", "family"): 1,
        ("Culex", "genus"): 1,
    }
    assert len({row["occurrenceID"] for row in rows}) == 100
    assert said.count("left out: 1 ") == 8
    assert "--include gbif" in said


def test_a_record_says_what_was_generalised(default):
    by_name = {row["scientificName"]: row for row in records(default[0])}
    tick = by_name["Ixodes"]
    assert (float(tick["decimalLatitude"]), float(tick["decimalLongitude"])) == (5.55, 10.55)
    assert tick["coordinateUncertaintyInMeters"] == "9873"
    assert "0.1 degree" in tick["dataGeneralizations"]
    assert (tick["order"], tick["lifeStage"]) == ("Ixodida", "nymph")
    assert tick["identificationRemarks"] == "Identified as Ixodes ricinus complex"
    assert by_name["Culicidae"]["eventDate"] == "2019-06-24/2019-07-08"
    assert by_name["Culicidae"]["basisOfRecord"] == "MaterialSample"
    assert by_name["Anopheles"]["license"].endswith("/zero/1.0/legalcode")
    assert by_name["Aedes albopictus"]["license"].endswith("/by/4.0/legalcode")
    credit = by_name["Aedes albopictus"]["bibliographicCitation"]
    assert credit == """'=Museum of "Life" & <Earth>"""


def test_its_terms_are_the_standards_and_bitesurv_reads_it_back(default):
    with DwCAReader(str(default[0])) as archive:
        assert archive.descriptor.core.terms - set(TERMS) == set()
    rows = read_inputs([str(default[0])], None, IntakeSettings()).submissions
    assert sum(row.expert_species == "Aedes albopictus" for row in rows) == 96
    assert {row.problems for row in rows} == {()}


def test_other_platforms_come_on_request_with_credit_and_no_link(store, tmp_path):
    platforms = ("gbif", "inaturalist", "darwin_core", "mosquito_alert")
    odd = "Fish & <Chips>\x01 {{ 1 }}"
    options = [f"--include={name}" for name in platforms]
    options += ["--licence=cc0-1.0", "--title", odd, "--publisher", odd, "--contact=a@b.example"]
    extract(store, "dwca", tmp_path / "a.zip", *options)
    rows = records(tmp_path / "a.zip")
    credits = {row["bibliographicCitation"] for row in rows}
    assert credits == {
        "",
        "NHM",
        "CEAB",
        "Mosquito Alert Community",
    }  # iNaturalist's has no licence
    assert all("/zero/" in row["license"] for row in rows)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        text = b"".join(map(archive.read, archive.namelist()))
    assert b"SECRET" not in text
    assert b"512345" not in text
    with DwCAReader(str(tmp_path / "a.zip")) as archive:
        for path in ("title", "creator/organizationName"):
            assert archive.metadata.findtext(f"dataset/{path}") == odd.replace("\x01", " ")


def test_everything_keeps_the_ids_and_adds_the_rest(store, default, tmp_path):
    extract(store, "dwca", tmp_path / "a.zip", "--everything")
    rows = records(tmp_path / "a.zip")
    assert [row["occurrenceID"] for row in rows] == [r["occurrenceID"] for r in records(default[0])]
    [row] = [row for row in rows if row["scientificName"] == "Anopheles"]
    assert (float(row["decimalLatitude"]), row["coordinateUncertaintyInMeters"]) == (5.512345, "13")
    assert (row["bibliographicCitation"], row["dataGeneralizations"]) == ("SECRET Smith", "")


def test_an_id_outlasts_a_correction_and_differs_between_stores(tmp_path):
    first, ids = report(platform="mosquito_alert", licence="CC0"), []
    second = photo(report_id=first["report_id"], expert_label="culex", expert_subject="insect")
    second |= {"platform": "mosquito_alert", "licence": "CC0", "revision": 1}
    for name, nights in {"a": [first, second], "b": [first]}.items():
        (tmp_path / name).mkdir()
        programme, out = Programme(tmp_path / name), tmp_path / f"{name}.zip"
        Pseudonyms.of(programme.store, None)
        for row in nights:
            programme.night([row]).publish()
            extract(tmp_path / name / "store", "dwca", out, "--include=mosquito_alert")
            ids += [(row["occurrenceID"], row["scientificName"]) for row in records(out)]
    assert [name for _, name in ids] == ["Aedes", "Culex", "Aedes"]
    assert ids[0][0] == ids[1][0] != ids[2][0]
