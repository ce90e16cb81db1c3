"""A platform's record means the same by its feed, by its export and through GBIF."""

import csv
import json
import math

import h3
import pytest

from bitesurv.errors import InputError
from bitesurv.intake.feeds.mosquito_alert import _distance_to_ask
from tests.intake.feeds.test_paging import Follower
from tests.intake.feeds.test_records import read, reports, votes  # noqa: F401

MEANING = "expert_label", "expert_species", "expert_taxon", "life_stage", "is_probable", "latitude"
PLACEHOLDER = "https://site.invalid/assets/copyright-infringement-square.png"


def meaning(rows):
    counted = (row for row in rows if row.rejection not in ("irrelevant", "withdrawn"))
    return [(str(row.observed_on), *(getattr(row, name) for name in MEANING)) for row in counted]


def as_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in [rows[0], *(r.values() for r in rows)])


def followed(api, query=None):
    follower = Follower(api, query)
    follower.night()
    assert not follower.fault
    return list(follower.rows.values())


def stage(value, score=0):
    annotation = {"controlled_attribute_id": 1, "controlled_value_id": value, "vote_score": score}
    return {"annotations": [annotation]}


def test_inaturalist_by_three_routes(inaturalist_api, read):  # noqa: F811
    api = inaturalist_api
    api.add(1, photos=1, **stage(6))
    api.add(2, photos=1, **stage(7, score=-1))
    api.add(3, "Culex pipiens", photos=1)
    api.records[3]["taxon"]["rank"] = "complex"
    disowned = [votes(metric, False) for metric in ("evidence", "recent", "subject", "accurate")]
    for number, fields in enumerate([*disowned, {"spam": True}, {}], start=4):
        api.add(number, photos=1, **fields)
        api.records[number]["quality_grade"] = "casual"
    api.records[9]["photos"] = [{"url": PLACEHOLDER}]
    exported, published = [], []
    for number, record in api.records.items():
        name, rank, day = record["taxon"]["name"], record["taxon"]["rank"], record["observed_on"]
        longitude, latitude = record["geojson"]["coordinates"]
        larva = "Larva" * (number == 1)
        exported.append(
            {"id": number, "quality_grade": record["quality_grade"], "observed_on": day}
            | {"latitude": latitude, "longitude": longitude, "scientific_name": name}
            | {"taxon_species_name": name * (rank == "species"), "field:life stage": larva}
            | {"image_url": record["photos"][0]["url"]}
        )
        if record["quality_grade"] == "research":
            published.append(
                {
                    "gbifID": number,
                    "occurrenceID": f"https://www.inaturalist.org/observations/{number}",
                }
                | {"decimalLatitude": latitude, "decimalLongitude": longitude, "eventDate": day}
                | {"scientificName": name, "species": name, "taxonRank": rank, "lifeStage": larva}
            )
    routes = followed(api), read(as_csv(exported)).submissions, read(as_csv(published)).submissions
    for rows in routes:
        assert meaning(rows) == [
            ("2021-06-02", "aedes", "Aedes albopictus", None, "larva", None, 41.5001),
            ("2021-06-03", "aedes", "Aedes albopictus", None, None, None, 41.5002),
            ("2021-06-04", "culex", None, "Culex pipiens complex", None, None, 41.5003),
        ]
        assert all(row.problems and not row.file for row in rows[3:])


def test_mosquito_alert_by_three_routes(mosquito_alert_api, read):  # noqa: F811
    api, exported, published = mosquito_alert_api, [], []
    for number, is_sure in ((1, True), (2, False)):
        api.add(number)
        record, name = api.records[number], "Aedes albopictus"
        record["identification"]["result"]["is_high_confidence"] = is_sure
        latitude, longitude = record["location"]["point"].values()
        exported.append(
            {"version_UUID": record["uuid"], "creation_time": record["created_at"], "type": "adult"}
            | {"lat": latitude, "lon": longitude}
            | {"movelab_annotation_euro": {"class_name": name, "class_value": 1 + is_sure}}
        )
        published.append(
            {"gbifID": number, "occurrenceID": record["uuid"], "datasetName": "Mosquito Alert"}
            | {"decimalLatitude": latitude, "decimalLongitude": longitude, "scientificName": name}
            | {
                "eventDate": record["created_at"],
                "identificationQualifier": "probably" * (not is_sure),
            }
        )
    files = json.dumps(exported), as_csv(published)
    for rows in (followed(api), *(read(each).submissions for each in files)):
        assert meaning(rows) == [
            ("2021-06-02", "aedes", "Aedes albopictus", None, None, None, 41.5001),
            ("2021-06-03", "aedes", "Aedes albopictus", None, None, True, 41.5002),
        ]


@pytest.mark.parametrize(("code", "licence"), [(None, "all rights reserved"), ("cc0", "CC0")])
def test_a_photo_has_its_own_licence(inaturalist_api, code, licence):
    inaturalist_api.add(1, photos=1)
    inaturalist_api.records[1]["photos"][0]["license_code"] = code
    [row] = followed(inaturalist_api)
    assert (row.licence, row.photo_licence) == ("CC-BY", licence)


def test_one_odd_record_stalls_nothing(inaturalist_api):
    for number in (1, 2, 3):
        inaturalist_api.add(number, **({"observed_on": "01/02/2021"} if number == 2 else {}))
    first, odd, last = followed(inaturalist_api)
    assert first.expert_species == last.expert_species == "Aedes albopictus"
    assert odd.rejection == "corrupt"
    assert odd.problems[0].startswith("observed_on '01/02/2021' is ambiguous")


def named(*taxa):
    records = reports(*[{}] * len(taxa))
    for record, name in zip(records, taxa, strict=True):
        record["identification"]["result"]["taxon"] = name and {"name": name}
    return json.dumps(records)


def test_an_experts_wasp_is_another_insect_and_no_insect_is_nothing(read):  # noqa: F811
    wasp, nothing = read(named("Hymenoptera", None)).submissions
    assert (wasp.expert_label, nothing.rejection, nothing.file) == (
        "other_insect",
        "irrelevant",
        "",
    )


def test_every_taxon_of_mosquito_alert(read, test_data):  # noqa: F811
    with (test_data / "surveillance/formats/mosquito_alert_taxa.csv").open() as file:
        taxa = list(csv.DictReader(file))
    rows = read(named(*(taxon["name"] for taxon in taxa))).submissions
    for taxon, row in zip(taxa, rows, strict=False):
        name, rank, genus = taxon["name"], taxon["rank_number"], taxon["name"].split()[0].lower()
        if name in ("Insecta", "Diptera", "Culicidae"):
            label = None
        elif int(rank) < 60:
            label = "other_insect"
        else:
            label = genus if genus in ("aedes", "anopheles", "culex") else "other_mosquito"
        is_species = rank == "71" and not name.endswith("s.l.")
        assert (name, row.expert_label, bool(row.expert_species)) == (name, label, is_species)
        assert not row.problems


@pytest.mark.parametrize("latitude", [0, -41.4, 52.1, 70])
def test_mosquito_alerts_oval_covers_the_circle(latitude):

    metres_a_radian = 6_378_160 * (1 + math.cos(math.radians(latitude))) / 2
    degrees = math.degrees(_distance_to_ask(latitude, 100) / metres_a_radian)
    for angle in map(math.radians, range(0, 360, 10)):
        edge = latitude + degrees * math.sin(angle), degrees * math.cos(angle)
        assert h3.great_circle_distance((latitude, 0), edge) > 100


def test_reports_outside_the_circle_are_left_out_or_withdrawn(mosquito_alert_api):
    api = mosquito_alert_api
    for number, (north, east) in enumerate([(52.1, 6.44), (51.04, 5.2), (52.1, 5.2)], start=1):
        api.add(
            number, location={"point": {"latitude": north, "longitude": east}, "country": {"id": 7}}
        )
    follower = Follower(api, {"latitude": 52.1, "longitude": 5.2, "radius_km": 100})
    assert follower.night() == {api.id_of(1), api.id_of(3)}
    api.records[3]["location"]["point"]["latitude"] = 51.04
    follower.night()
    assert list(follower.species) == [api.id_of(1)]


def test_a_file_is_a_platforms_only_on_firm_evidence(read):  # noqa: F811
    sheet = "latitude,longitude,date,label,quality grade\n41,2,2023-07-18,aedes,good\n"
    assert read(sheet).submissions[0].platform == "table"
    with pytest.raises(InputError, match="`latitude` or `longitude` or `observed_at`"):
        read("ec5_uuid,created_at,1_Date,lat_2_Place\nu1,2023-07-18,18/07/2023,41.5\n")
    old_api = {"id": 1, "observed_on": "2023-07-18", "latitude": 41, "longitude": 2}
    with pytest.raises(InputError, match="Give its CSV export"):
        read(json.dumps([old_api | {"quality_grade": "research", "taxon": {"name": "Aedes"}}]))
