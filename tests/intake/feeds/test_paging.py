"""A feed against its server, with the store reduced to a dictionary."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bitesurv.errors import Reason
from bitesurv.intake.feeds.feed import Cursor, StoredReports, pull
from bitesurv.intake.feeds.platforms import open_feeds
from bitesurv.settings.feeds import FeedSettings
from bitesurv.taxonomy import Taxonomy
from tests.intake.feeds.platforms import answering

QUICK = {"requests_per_second": 10_000, "backoff_s": 0, "attempts": 2, "recheck_records": 0}


class Follower:
    """Of the first list of a platform."""

    def __init__(self, api, query=None, **limits):
        query = {"url": f"{api.url}/v1", "taxa": ["Culicidae"], "overlap_days": 0.01} | (
            query or {}
        )
        self.api, self.settings = api, FeedSettings(**QUICK | limits | {api.name: query})
        self.cursor, self.rows = Cursor(), {}

    def night(self):
        known = StoredReports(
            {id_: row.revision for id_, row in self.rows.items()}, list(self.species)
        )
        with open_feeds(self.settings) as [feed, *_]:
            pulled = pull(feed, self.cursor, known, self.settings, Taxonomy.bundled(), max)
        for row in pulled.reading.submissions:
            assert row.revision >= known.revisions.get(row.report_id, 0)
            self.rows[row.report_id] = row
        self.cursor, self.fault, self.notes = pulled.cursor, pulled.fault, pulled.reading.notes
        self.api.wait(days=1)
        return {row.report_id for row in pulled.reading.submissions}

    @property
    def species(self):
        rows = self.rows.items()
        return {id_: row.expert_species for id_, row in rows if row.rejection != Reason.WITHDRAWN}


def fill(api, numbers, **fields):
    for number in numbers:
        api.add(number, **fields)
        api.wait(hours=1)


def ids(api, numbers):
    return set(map(api.id_of, numbers))


def test_a_night_asks_only_for_what_has_changed_since_the_newest_that_it_has(api):
    fill(api, range(1, 11))
    follower = Follower(api)
    assert follower.night() == ids(api, range(1, 11))
    api.identify(2, "Culex pipiens")
    api.add(11)
    assert follower.night() == ids(api, [2, 10, 11])
    assert follower.species[api.id_of(2)] == "Culex pipiens"


def test_an_empty_list_is_no_fault(api):
    follower = Follower(api)
    assert (follower.night(), follower.fault) == (set(), None)
    api.add(1)
    assert follower.night() == ids(api, [1])


def test_more_records_than_the_result_window_with_one_time_of_change(api):
    api.window = 8
    for number in range(1, 20):
        api.add(number, received_at=api.now.isoformat())
    assert Follower(api).night() == ids(api, range(1, 20))


@pytest.mark.parametrize("tied", [False, True])
def test_a_deletion_between_pages_hides_no_other_record(api, tied):
    for number in range(1, 15):
        api.add(number, **{"received_at": api.now.isoformat()} if tied else {})
    api.after(2, lambda _: api.records.pop(1) and None)
    assert Follower(api).night() == ids(api, range(1, 15))


def test_a_change_behind_the_pass_comes_next_time_although_a_later_one_was_seen(api):
    def meanwhile(_):
        api.identify(1, "Culex pipiens")
        api.wait(hours=5)
        api.identify(10, "Culex pipiens")

    fill(api, range(1, 11))
    api.after(1, meanwhile)
    follower = Follower(api)
    follower.night()
    follower.night()
    assert follower.species[api.id_of(1)] == "Culex pipiens"


def test_a_record_dated_in_the_future_opens_no_gap(api):
    api.add(1)
    api.records[1]["updated_at"] = "2035-01-01T00:00:00Z"
    follower = Follower(api)
    follower.night()
    api.add(2)
    assert api.id_of(2) in follower.night()


def test_a_mirror_that_is_days_behind_its_clock_opens_no_gap(api):
    fill(api, [1, 2])
    not_yet_copied = api.records.pop(2)
    api.wait(days=5)
    follower = Follower(api)
    follower.night()
    api.records[2] = not_yet_copied
    assert api.id_of(2) in follower.night()


def test_a_huge_first_fetch_is_spread_over_nights(api):
    fill(api, range(1, 15))
    follower = Follower(api, max_records=6)
    assert len(follower.night()) < 14
    assert "still to be fetched" in follower.notes[0]
    api.identify(1, "Culex pipiens")
    assert api.id_of(2) not in follower.night()
    follower.night()
    follower.night()
    assert follower.species == dict.fromkeys(ids(api, range(2, 15)), "Aedes albopictus") | {
        api.id_of(1): "Culex pipiens"
    }


def mishaps(api):
    return {
        "429": answering(429),
        "503": answering(503),
        "empty": answering(200, api.empty_page),
        "web page": answering(200, b"<html>"),
        "other JSON": answering(200, b'{"results": [1]}'),
        "cut short": answering(200, b'{"res', Content_Length=99),
        "no answer": lambda request: True,
    }


def test_a_passing_fault_is_tried_again_and_a_lasting_one_leaves_no_gap(api):
    fill(api, range(1, 11))
    for name, mishap in mishaps(api).items():
        api.after(1, mishap)
        follower = Follower(api)
        assert (follower.night(), follower.fault) == (ids(api, range(1, 11)), None), name
        api.after(1, mishap)
        api.after(2, mishap)
        follower = Follower(api)
        assert follower.night() == ids(api, range(1, 5)), name
        assert "2 tries" in follower.fault
        assert ids(api, range(5, 11)) <= follower.night() <= ids(api, range(4, 11)), name


def test_retry_after_and_the_pace_are_kept(api, monkeypatch):
    pauses = []
    monkeypatch.setattr("bitesurv.intake.feeds.client.time.monotonic", lambda: 0)
    monkeypatch.setattr("bitesurv.intake.feeds.client.time.sleep", pauses.append)
    fill(api, range(1, 6))
    api.after(1, answering(429, Retry_After=70))
    Follower(api, {"taxa": [2]}, requests_per_second=1).night()
    assert pauses == [0, 1, 70]


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        (answering(403), "may have blocked"),
        (answering(429, Retry_After=3600), "a pause of 3,600 s"),
        (answering(302, Location="/elsewhere"), "check the feed's `url`"),
    ],
)
def test_a_refusal_is_not_asked_again(api, mishap, words):
    api.after(0, mishap)
    follower = Follower(api)
    follower.night()
    assert words in follower.fault
    assert len(api.asked) == 1


def test_a_server_that_ignores_the_order_is_refused(api):
    fill(api, range(1, 11))
    answer = api.answer
    api.answer = lambda path, query: answer(path, query | {"order": ["desc"], "order_by": [""]})
    follower = Follower(api)
    assert follower.night() == set()
    assert "not in the order" in follower.fault


def test_taxa_and_the_place_narrow_the_list(api):
    api.add(1)
    api.add(2, "Culex pipiens")
    api.add(3, place_ids=[8], location={"country": {"id": 8}})
    place = {"inaturalist": {"place_ids": [7]}, "mosquito_alert": {"country_id": 7}}[api.name]
    circle = {"latitude": 41.5, "longitude": 2, "radius_km": 20}
    assert Follower(api, {"taxa": ["aedes"], **place, **circle}).night() == ids(api, [1])
    sent = {"lat": ["41.5"], "lng": ["2.0"], "radius": ["20.0"]}
    sent = sent if api.name == "inaturalist" else {"point": ["2.0,41.5"]}
    assert sent.items() <= api.asked[0].items()


def test_an_unknown_taxon_is_named(api):
    follower = Follower(api, {"taxa": ["Aedes", "Culicidea"]})
    follower.night()
    assert "no taxon with the scientific name 'Culicidea'" in follower.fault


def test_an_undated_change_is_found_in_its_turn(api):
    fill(api, range(1, 15), expert=False)
    follower = Follower(api, recheck_records=4)
    follower.night()
    for name in ("Aedes albopictus", "Culex pipiens"):  # the second needs the turn to come round
        api.identify(2, name, dated=False)
        api.identify(11, name, dated=False)
        assert max(len(follower.night()) for _ in range(5)) <= 5
        assert [follower.species[api.id_of(number)] for number in (2, 11)] == [name] * 2


def test_a_server_that_has_lost_its_records_withdraws_none(api):
    fill(api, range(1, 26))
    follower = Follower(api)
    follower.night()
    api.records.clear()
    assert follower.night() == set()
    assert "25 of the 25" in follower.fault


def test_a_report_that_only_the_cached_map_lacks_stays(mosquito_alert_api):
    fill(mosquito_alert_api, [1, 2, 3])
    follower = Follower(mosquito_alert_api)
    follower.night()
    mosquito_alert_api.stale_map = []
    del mosquito_alert_api.records[1]
    follower.night()
    assert follower.species.keys() == ids(mosquito_alert_api, [2, 3])


def test_a_photo_that_is_no_link_is_never_a_file(api):
    api.add(1, photos=1)
    api.add(2, photos=1)
    api.records[1]["photos"][0]["url"] = "pyproject.toml"
    api.records[2]["photos"][0]["url"] = __file__
    follower = Follower(api)
    follower.night()
    assert {(r.source, r.rejection) for r in follower.rows.values()} == {(None, "forbidden_url")}


NAMES = st.sampled_from(["Aedes albopictus", "Culex pipiens", "Tipula", None])
CHANGES = st.lists(st.tuples(st.integers(1, 14), NAMES), max_size=10)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CHANGES, CHANGES, st.integers(0, 4), st.booleans()), max_size=4))
def test_any_history_ends_as_one_night_on_the_last_records(api, nights):
    def change(changes):
        for number, name in changes:
            if name is None:
                api.records.pop(number, None)
            else:
                (api.identify if number in api.records else api.add)(number, name)
            api.wait(hours=number % 2)

    api.records.clear()
    follower = Follower(api, max_records=6)
    for before, meanwhile, request, fails in nights:
        change(before)
        api.after(request, lambda _, changes=meanwhile: change(changes))
        api.after(request + 1, fails and answering(403))
        follower.night()
        api.mishaps.clear()
    for _ in range(4):
        follower.night()
    fresh = Follower(api)
    fresh.night()
    assert follower.species == fresh.species
