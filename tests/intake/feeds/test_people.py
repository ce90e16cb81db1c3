"""One person's reports: kept apart from strangers', forgotten by any route, and taken down."""

import json

import pytest

from bitesurv.errors import InputError
from bitesurv.maintenance.forget import forget_and_rebuild
from bitesurv.store.opening import open_store
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.record.schemas import SUBMISSIONS
from tests.intake.feeds.test_nights import counted, sections
from tests.intake.platforms.test_exports import OBSERVATION, OCCURRENCE, REPORT, text
from tests.nights import encounters, outcomes
from tests.store.commands import ask, command, night

MOMENT = "2021-05-05T10:00:00.123Z"


def forget(store, name):
    return forget_and_rebuild(str(store), ForgetRequest([name])).change


def report_ids(store):
    return sorted(id_ for (id_,) in outcomes(store, "report_id"))


def through_gbif(path, names):
    """`names` has the profile name under each observation's id."""
    rows = (
        OCCURRENCE
        | {"gbifID": f"9{id_}", "recordedBy": name}
        | {"occurrenceID": f"https://www.inaturalist.org/observations/{id_}"}
        for id_, name in names.items()
    )
    header, *lines = (line for row in rows for line in text(row, "\t").splitlines())
    path.write_text("\n".join([header, *(line for line in lines if line != header)]))
    return path


def test_two_people_in_one_millisecond_have_a_report_each(mosquito_alert_api, run, store):
    api = mosquito_alert_api
    for number, name in enumerate(("ann", "bob"), 1):
        api.add(number, created_at=MOMENT, user_uuid=name)
        run(**sections(api))
    assert len(counted(store)) == 2
    assert forget(store, "bob").reports == 1
    api.identify(1, "Culex pipiens")
    run(**sections(api))
    assert counted(store) == [(api.id_of(1), "Culex pipiens")]


def test_forget_follows_a_changed_login_and_a_profile_name(inaturalist_api, run, store, tmp_path):
    api = inaturalist_api
    api.add(1, user={"id": 70, "login": "first", "name": "Una Uno"})
    api.add(2, user={"id": 70, "login": "second"})
    api.add(3, user={"id": 71, "login": "other"})
    run(through_gbif(tmp_path / "a", {500: "Una Uno", 501: "Other"}), **sections(api))
    assert forget(store, "second").reports == 3
    api.add(4, user={"id": 70, "login": "third"})
    api.add(5, user={"id": 72, "login": "unauno"})
    run(through_gbif(tmp_path / "b", {502: "Una Uno", 503: "first"}), **sections(api))
    assert report_ids(store) == ["3", "5", "501"]


def test_a_namesakes_reports_stay_and_the_doubtful_ones_are_listed(
    inaturalist_api, run, store, tmp_path
):
    api = inaturalist_api
    for number in (1, 2):
        api.add(number, user={"id": 70 + number, "login": f"maria{number}"})
    run(through_gbif(tmp_path / "a", dict.fromkeys((1, 2, 500), "Maria")), **sections(api))
    with pytest.raises(InputError, match="Several accounts"):
        forget(store, "Maria")
    [(doubtful,)] = [
        row[1:] for row in outcomes(store, "report_id, submission_id") if row[0] == "500"
    ]
    assert forget(store, "maria1").namesakes == [doubtful]
    assert report_ids(store) == ["2", "500"]


def traces(store):
    """The places and photos in any version of any report, and the photos' files."""
    rows = open_store(store).read(SUBMISSIONS, ["latitude", "file"]).to_pylist()
    files = [*store.glob("working/*/*"), *store.glob("downloads/*/*")]
    return [row for row in rows if row["latitude"] or row["file"]] + files


@pytest.mark.parametrize("choice", ["deleted", "private"])
def test_what_its_owner_takes_down_loses_place_and_photo(inaturalist_api, store, tmp_path, choice):
    api = inaturalist_api
    api.add(77, photos=1)
    record = api.records[77]
    link = {"image_url": f"{api.url}/photos/old.jpg", "updated_at": record["updated_at"]}
    (export := tmp_path / "export.csv").write_text(text(OBSERVATION | link))
    night(store, export, **sections(api))
    assert len(traces(store)) > 3

    api.wait(days=3)
    if choice == "deleted":
        del api.records[77]
    else:
        api.records[77] = record | {"geojson": None, "obscured": True, "geoprivacy": "private"}
    night(store, **sections(api))
    assert traces(store) == []

    command("undo", ask(store, "select arg_max(run_id, night) from runs")[0][0], "--store", store)
    asked = len(api.server.requests)
    export.write_text(export.read_text() + "\n")
    night(
        store,
        export,
        through_gbif(tmp_path / "gbif", {77: "Una"}),
        downloads=sections(api)["downloads"],
    )
    assert (traces(store), len(api.server.requests)) == ([], asked)
    assert ask(store, "select count(*), count(latitude) from encounters") == [
        (choice == "private", 0)
    ]
    command("check", "--store", store)

    api.records[77] = record
    night(store, **sections(api))
    assert ask(store, "select latitude is not null, sha256 is not null from photos") == [
        (True, True)
    ]


def test_a_place_that_is_obscured_later_leaves_the_earlier_versions(inaturalist_api, run, store):
    api = inaturalist_api
    api.add(1)
    run(**sections(api))
    api.records[1] |= {"geojson": {"coordinates": [2.2, 41.6]}, "geoprivacy": "obscured"}
    run(**sections(api))
    assert traces(store) == [{"latitude": 41.6, "file": ""}]


@pytest.mark.parametrize("export_first", [True, False])
def test_a_withdrawn_record_takes_its_exported_version_along(
    mosquito_alert_api, run, store, tmp_path, export_first
):
    api = mosquito_alert_api
    api.add(1, created_at=MOMENT)
    older = REPORT | {
        "creation_time": MOMENT,
        "movelab_annotation_euro": {"class_name": "Culex sp."},
    }
    (export := tmp_path / "all_reports.json").write_text(json.dumps([older]))
    run(*[export] * export_first, **sections(api))
    assert len(encounters(store)) == 1
    del api.records[1]
    run(**sections(api))
    run(export)
    assert (encounters(store), traces(store)) == ([], [])
