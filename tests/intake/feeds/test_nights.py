"""Feeds through whole nights."""

import json
import shutil
import sys
from unittest import mock

import pytest

from bitesurv.errors import IncompleteError
from bitesurv.maintenance.run_reversal import undo_run
from bitesurv.night.inputs.forgetting import forget_in_record
from bitesurv.night.publish import publish
from bitesurv.store.opening import open_store
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.privacy.pseudonyms import Pseudonyms
from bitesurv.store.runs import standing_runs
from tests.intake.feeds.platforms import answering
from tests.intake.feeds.test_paging import QUICK, fill
from tests.intake.feeds.test_records import BITE, SITE, page
from tests.intake.platforms.test_exports import OBSERVATION, OCCURRENCE, REPORT, text
from tests.night.test_faults import JOB
from tests.nights import contents, encounters, finish, outcomes, start, write_settings
from tests.store.commands import ask, command, night


def sections(api, taxa="Culicidae", **downloads):
    query = {"url": f"{api.url}/v1", "taxa": [taxa], "overlap_days": 0.01}
    quick = {"allowed_hosts": [api.server.host], "requests_per_second": 1000}
    return {"feeds": QUICK | {api.name: query}, "downloads": quick | downloads}


def settings_file(path, api):
    feeds = "".join(f"{key} = {value}\n" for key, value in QUICK.items())
    feeds += f'[feeds.{api.name}]\nurl = "{api.url}/v1"\ntaxa = ["Culicidae"]\n'
    path.write_text(f"{write_settings(path).read_text()}[feeds]\n{feeds}")
    return path


def counted(store):
    return encounters(store, "report_id, species")


def test_three_nights_equal_one_night_on_the_same_records(api, run, tmp_path):
    three, one = tmp_path / "three", tmp_path / "one"
    fill(api, range(1, 10))
    fill(api, range(10, 14), expert=False, photos=1)
    if api.name == "mosquito_alert":
        fill(api, [20, 21], **BITE)
        fill(api, [22, 23], **SITE)
    api.after(1, answering(429))
    api.after(3, answering(200, api.empty_page))
    run(store=three, **sections(api))

    api.wait(days=1)
    api.identify(1, "Culex pipiens")
    api.identify(2, "Tipula")
    api.identify(3, "Tipula")
    api.identify(10, "Culex pipiens")
    for number in (4, 11, 20, 22):
        api.records.pop(number, None)
    fill(api, range(30, 34))
    run(store=three, **sections(api))

    api.wait(days=1)
    api.identify(3, "Aedes albopictus")
    fill(api, [40, 41], expert=False, photos=2)
    run(store=three, **sections(api))
    run(store=one, **sections(api))
    for store in (three, one):
        publish(open_store(store))

    expected = {api.id_of(n) for n in (1, 3, *range(5, 11), 12, 13, *range(30, 34), 40, 41)}
    insects = "select report_id from encounters where reported is null"
    assert {id_ for (id_,) in ask(three, insects)} == expected
    alike = "columns(lambda name: name not in ('run_id', 'night', 'received_at', 'reporter'))"
    for table in (
        "photos where reason is distinct from 'withdrawn'",
        *("encounters", "periods", "species_frequency", "frequency_by_species", "risk"),
    ):
        query = f"select {alike} from {table} order by all"
        assert ask(three, query) == ask(one, query) != []


def test_a_failing_feed_loses_nothing_else(
    inaturalist_api, mosquito_alert_api, run, store, tmp_path
):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text("report_id,lat,lon,date,label\nours,41.4,2.1,2021-06-01,tick")
    fill(inaturalist_api, range(1, 7))
    fill(mosquito_alert_api, [1])
    inaturalist_api.after(1, answering(403))
    both = sections(inaturalist_api)["feeds"] | sections(mosquito_alert_api)["feeds"]
    with pytest.raises(IncompleteError, match=f"{inaturalist_api.url}/v1/observations stopped"):
        night(store, sheet, feeds=both)
    assert ask(store, "select count(*) from encounters") == [(4 + 1 + 1,)]
    assert run(feeds=both)[0].reports["new"] == 2


def test_a_night_that_dies_before_its_commit_moves_no_cursor(api, run):
    fill(api, range(1, 4))
    with mock.patch("bitesurv.pipeline.dedup", side_effect=MemoryError), pytest.raises(MemoryError):
        run(**sections(api))
    assert run(**sections(api))[0].reports["new"] == 3


def test_another_query_starts_from_the_beginning_and_leaves_the_old_records(api, run, store):
    fill(api, [1], name="Culex pipiens")
    fill(api, [2, 3])
    run(**sections(api, "Aedes"))
    assert run(**sections(api, "Culex pipiens"))[0].reports["new"] == 1
    run(**sections(api, "Culex pipiens"))
    assert len(counted(store)) == 3


def test_undo_rewinds_the_feed_and_forget_holds(inaturalist_api, run, store):
    api = inaturalist_api
    for numbers in ([1, 2], [3, 4, 6], [7]):
        fill(api, numbers)
        run(**sections(api))
    opened = open_store(store)
    undo_run(opened, standing_runs(opened)[1])
    forget_in_record(opened, ForgetRequest(["user1"]), Pseudonyms.of(opened, None))
    assert [id_ for id_, _ in counted(store)] == ["2", "7"]
    api.identify(1, "Culex pipiens")
    run(**sections(api))
    assert [id_ for id_, _ in counted(store)] == ["2", "3", "4", "7"]


def test_the_command_the_job_and_a_dry_run_need_no_other_input(inaturalist_api, store, tmp_path):
    api = inaturalist_api
    fill(api, range(1, 7))
    config = settings_file(tmp_path / "settings.toml", api)
    assert "About 2 more reports" in command(
        "run", "--config", config, "--dry-run", "--store", store
    )
    assert not store.exists()
    api.after(1, answering(403))
    assert "may have blocked" in command("run", "--config", config, "--store", store, status=1)
    before = contents(store)
    assert "(2 new, " in command("run", "--config", config, "--dry-run", "--store", store)
    assert contents(store) == before
    (tmp_path / "job.toml").write_text('store = "store"\nconfig = "settings.toml"')
    assert "(2 new, " in finish(start(JOB, tmp_path / "job.toml", command=[sys.executable]))
    command("check", "--store", store)


@pytest.mark.parametrize("feed_first", [True, False])
def test_a_record_is_one_report_by_any_route(api, run, store, tmp_path, feed_first):
    api.add(77, "Culex pipiens")
    uuid = api.id_of(77)
    if api.name == "inaturalist":
        relayed = {"occurrenceID": "https://www.inaturalist.org/observations/77"}
        exports = [text(OBSERVATION), text(OCCURRENCE | relayed, "\t")]
    else:
        old = REPORT | {"movelab_annotation_euro": {"class_name": "Aedes albopictus"}}
        old["creation_time"] = api.records[77]["created_at"]
        relayed = {"occurrenceID": uuid, "datasetName": "Mosquito Alert Dataset"}
        exports = [json.dumps([old | {"version_UUID": uuid}]), text(OCCURRENCE | relayed, "\t")]
        exports.append(json.dumps(page(list(api.records.values()))))
    paths = [tmp_path / str(number) for number in range(len(exports))]
    for path, content in zip(paths, exports, strict=True):
        path.write_text(content)
    if feed_first:
        run(**sections(api))
    run(*paths)
    if not feed_first:
        run(**sections(api))
    assert counted(store) == [(uuid, "Culex pipiens")]
    del api.records[77]
    run(**sections(api))
    run(*paths)
    assert counted(store) == []


def test_a_place_that_is_voted_wrong_later_stops_counting(inaturalist_api, run, store):
    inaturalist_api.add(1, photos=1)
    run(**sections(inaturalist_api))
    inaturalist_api.records[1]["quality_metrics"] = [{"metric": "location", "agree": False}]
    run(**sections(inaturalist_api))
    assert encounters(store, "latitude") == []


def test_photos_past_the_budget_wait_for_longer_than_retry_days(inaturalist_api, run, store):
    api = inaturalist_api
    fill(api, [1, 2, 3], photos=1)
    fill(api, [4])
    run(**sections(api, max_bytes_per_hour=1, connections_per_host=1))
    waiting = [detail for (detail,) in outcomes(store, "detail") if "budget" in (detail or "")]
    assert len(waiting) == 2
    run(**sections(api, retry_days=0))
    assert outcomes(store, "sha256 is not null") == [(False,), (True,), (True,), (True,)]


@pytest.mark.parametrize("first_size", ["original", "medium"])
def test_a_stored_photo_comes_again_in_its_own_size(
    inaturalist_api, run, store, tmp_path, first_size
):
    site, sheet = "https://static.inaturalist.org", tmp_path / "sheet.csv"
    sheet.write_text(
        f"report_id,lat,lon,date,photo\n1,41,2,2021-06-01,{site}/photos/1/original.jpg"
    )
    downloads = sections(inaturalist_api, mirrors={site: inaturalist_api.url})["downloads"]
    run(sheet, downloads=downloads | {"inaturalist_size": first_size})
    before = outcomes(store)
    assert run(sheet, downloads=downloads)[0].new == 0
    shutil.rmtree(store / "downloads")
    assert run(sheet, downloads=downloads)[0].new == 0
    assert outcomes(store) == before
