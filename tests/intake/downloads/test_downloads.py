import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import pairwise

import pytest
from yarl import URL

from bitesurv.clock import utc_now
from bitesurv.errors import Reason
from bitesurv.filesystems.disk import DiskFiles
from bitesurv.intake.downloads.budget import account_of
from bitesurv.intake.downloads.urls import INATURALIST_PHOTO_HOSTS
from bitesurv.intake.submission import Submission
from bitesurv.night.download import with_downloads
from bitesurv.settings import Settings
from bitesurv.settings.night import DownloadSettings
from bitesurv.store.opening import open_store
from tests.intake.server import serving


class Threads:
    """Runs all tasks at once, as a cluster would."""

    def map(self, work, batches):
        with ThreadPoolExecutor(8) as pool:
            work = pickle.loads(pickle.dumps(work))
            yield from zip(batches, pool.map(work, batches), strict=True)


@pytest.fixture
def night(tmp_path):
    store = open_store(tmp_path / "store", create=True)

    def night(urls, *servers, workers=Threads(), **settings):  # noqa: B008
        quick = {"backoff_s": 0, "requests_per_second": 1000}
        allowed = {"allowed_hosts": [server.host for server in servers]}
        rows = [Submission("table", None, url, None, Reason.UNREACHABLE) for url in urls]
        rows = with_downloads(rows, store, Settings(downloads=quick | allowed | settings), workers)
        return [row.rejection or row.source.read(10_000) for row in rows]

    return night


def echo(request):
    request.reply(body=request.path.encode())


def test_photos_and_refusals_are_asked_for_once(night):
    with serving(lambda r: r.reply(404) if r.path == "/gone" else echo(r)) as server:
        urls = [f"{server.url}/{name}" for name in ("a", "gone", "a")]
        assert night(urls, server) == [b"/a", Reason.MISSING, b"/a"]
        assert night(urls, server, workers=None) == [b"/a", Reason.MISSING, b"/a"]
        assert len(server.requests) == 2
        server.answer = echo
        assert night(urls, server, remember_refusals_days=0) == [b"/a", b"/gone", b"/a"]


def test_a_private_host_is_left_alone_until_it_is_named(night):
    with serving(echo) as server:
        urls = [f"{server.url}/a", f"http://localhost:{server.server_port}/b"]
        assert night(urls) == [Reason.FORBIDDEN_URL] * 2
        assert server.requests == []
        assert night(urls, server) == [b"/a", Reason.FORBIDDEN_URL]


def test_each_redirect_is_checked(night):
    with serving(echo) as other, serving(echo) as server:
        targets = {"/in": "a", "/out": f"{other.url}/a", "/loop": "/loop"}
        server.answer = lambda r: (
            r.reply(302, Location=targets[r.path]) if r.path in targets else echo(r)
        )
        outcomes = night([server.url + path for path in targets], server)
    assert outcomes == [b"/a", Reason.FORBIDDEN_URL, Reason.MISSING]
    assert other.requests == []


def test_a_hosts_limit_holds_across_tasks_and_redirects(night):
    lock, busy, peaks = threading.Lock(), [], []

    def slowly(request):
        with lock:
            busy.append(request)
            peaks.append(len(busy))
        time.sleep(0.02)
        busy.remove(request)
        echo(request)

    with (
        serving(slowly) as storage,
        serving(lambda r: r.reply(301, Location=storage.url + r.path)) as front,
    ):
        urls = [f"{server.url}/{n}" for server in (storage, front) for n in range(10)]
        outcomes = night(urls, storage, front, connections_per_host=2)
    assert outcomes == [b"/%d" % n for n in range(10)] * 2
    assert max(peaks) <= 2


def test_retry_after_pauses_the_whole_host(night):
    with serving(echo) as server:
        server.answer = lambda r: echo(r) if server.requests[1:] else r.reply(429, Retry_After=1)
        urls = [f"{server.url}/a", f"{server.url}/b"]
        assert night(urls, server, connections_per_host=1) == [b"/a", b"/b"]
    assert next(later - first for (_, first), (_, later) in pairwise(server.requests)) >= 1


@pytest.mark.parametrize(("headers", "most"), [({"Retry_After": 3600}, 4), ({}, 3 * (8 + 4))])
def test_a_host_that_is_down_is_left_for_the_next_night(night, headers, most):
    with serving(lambda r: r.reply(503, **headers)) as server:
        urls = [f"{server.url}/{n}" for n in range(60)]
        assert set(night(urls, server)) == {Reason.UNREACHABLE}
        assert len(server.requests) <= most
        server.answer = echo
        assert night(urls, server) == [b"/%d" % n for n in range(60)]


def test_broken_photos_do_not_hide_a_good_one(night):
    with serving(lambda r: echo(r) if r.path == "/40" else r.reply(500)) as server:
        outcomes = night([f"{server.url}/{n}" for n in range(41)], server)
    assert outcomes == [Reason.UNREACHABLE] * 40 + [b"/40"]
    assert len(server.requests) == 40 * 3 + 1


def endless(piece, pause):
    def answer(request):
        request.reply(Content_Length=None)
        while True:
            request.wfile.write(piece)
            time.sleep(pause)

    return answer


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda r: r.reply(Content_Length=5001), Reason.TOO_LARGE),
        (endless(bytes(6000), 0.01), Reason.TOO_LARGE),
        (endless(b"x", 0.05), Reason.UNREACHABLE),
        (lambda r: r.reply(body=b"half", Content_Length=8), Reason.UNREACHABLE),
        (lambda r: None, Reason.UNREACHABLE),
        (lambda r: r.reply(body=b"<!doctype html>"), Reason.UNSUPPORTED_FORMAT),
    ],
)
def test_a_bad_answer_is_never_cached(night, tmp_path, answer, reason):
    with serving(answer) as server:
        assert night([server.url], server, max_bytes=5000, timeout_s=1, attempts=1) == [reason]
    assert not (tmp_path / "store/downloads").exists()


def test_a_full_disk_stops_the_night_and_the_next_one_resumes(night, monkeypatch):
    write = DiskFiles.write

    def write_all_but_b(files, path, content):
        if content == b"/b":
            raise OSError("No space left on device")
        write(files, path, content)

    with serving(echo) as server:
        urls = [f"{server.url}/a", f"{server.url}/b"]
        with monkeypatch.context() as patch:
            patch.setattr(DiskFiles, "write", write_all_but_b)
            with pytest.raises(OSError, match="No space"):
                night(urls, server, connections_per_host=1)
        assert night(urls, server) == [b"/a", b"/b"]
    assert [path for path, _ in server.requests] == ["/a", "/b", "/b"]


def test_downloads_can_be_switched_off(night):
    with serving(echo) as server:
        assert night([server.url], server, workers=None, enabled=False) == [Reason.UNREACHABLE]


def test_requests_are_spaced_whatever_the_number_of_connections(night):
    with serving(echo) as server:
        start = time.monotonic()
        night([f"{server.url}/{n}" for n in range(6)], server, requests_per_second=10)
    assert server.requests[-1][1] - start >= 0.5


def kilobyte(request):
    request.reply(body=bytes(1000))


def hours_later(monkeypatch, hours):
    later = utc_now() + timedelta(hours=hours)
    monkeypatch.setattr("bitesurv.intake.downloads.budget.utc_now", lambda: later)


def test_a_hosts_budgets_hold_across_runs(night, monkeypatch):
    limits = {"max_bytes_per_hour": 3000, "max_bytes_per_day": 5000, "connections_per_host": 1}
    with serving(kilobyte) as server:
        urls = [f"{server.url}/{n}" for n in range(10)]
        for hours, fetched in ((0, 3), (0.9, 3), (1.1, 5), (23, 5), (26, 8)):
            hours_later(monkeypatch, hours)
            outcomes = night(urls, server, **limits)
            assert outcomes == [bytes(1000)] * fetched + [Reason.UNREACHABLE] * (10 - fetched)
            assert len(server.requests) == fetched
        assert Reason.UNREACHABLE not in night(
            urls, server, unmetered_hosts=[server.host], **limits
        )


def test_tasks_that_share_a_budget_divide_it(night):
    with serving(kilobyte) as one, serving(kilobyte) as other:
        urls = [f"{server.url}/{n}" for server in (one, other) for n in range(10)]
        night(urls, one, other, max_bytes_per_hour=6000, connections_per_host=1)
    assert (len(one.requests), len(other.requests)) == (3, 3)


def test_inaturalists_two_hosts_have_one_budget():
    hosts = [*INATURALIST_PHOTO_HOSTS, "photos.example"]
    static, open_data, other = (account_of(URL(f"https://{h}"), DownloadSettings()) for h in hosts)
    assert static == open_data != other


def test_bytes_count_although_their_photo_is_refused(night):
    with serving(lambda r: r.reply(body=b"<html>" + bytes(994))) as server:
        urls = [f"{server.url}/{n}" for n in range(30)]
        outcomes = night(urls, server, max_bytes_per_hour=2000, connections_per_host=1)
    assert outcomes == [Reason.UNSUPPORTED_FORMAT] * 2 + [Reason.UNREACHABLE] * 28


def test_a_killed_round_costs_all_that_it_was_allowed(night):
    class Killed(Threads):
        def map(self, work, batches):
            list(super().map(work, batches))
            raise KeyboardInterrupt

    with serving(kilobyte) as server:
        urls = [f"{server.url}/{n}" for n in range(10)]
        limits = {"max_bytes_per_hour": 3000, "connections_per_host": 1}
        with pytest.raises(KeyboardInterrupt):
            night(urls, server, workers=Killed(), **limits)
        night(urls, server, **limits)
    assert len(server.requests) == 3


def test_a_run_of_403s_stops_a_host_and_loses_no_photo(night):
    with serving(lambda r: r.reply(403)) as server:
        urls = [f"{server.url}/{n}" for n in range(60)]
        assert set(night(urls, server)) == {Reason.UNREACHABLE}
        assert 10 <= len(server.requests) < 10 + 4
        server.answer = echo
        assert night(urls, server) == [b"/%d" % n for n in range(60)]


def test_scattered_403s_are_dead_links(night):
    with serving(lambda r: r.reply(403) if int(r.path[1:]) % 3 else echo(r)) as server:
        outcomes = night([f"{server.url}/{n}" for n in range(30)], server, connections_per_host=1)
    assert outcomes == [Reason.MISSING if n % 3 else b"/%d" % n for n in range(30)]


def test_a_run_of_dead_links_does_not_hide_the_photos_behind_it(night):
    with serving(lambda r: r.reply(403) if int(r.path[1:]) < 10 else echo(r)) as server:
        urls = [f"{server.url}/{n}" for n in range(12)]
        night(urls, server, connections_per_host=1)
        assert night(urls, server, connections_per_host=1)[10:] == [b"/10", b"/11"]


def test_inaturalists_originals_are_asked_for_in_the_size_that_we_need(night):
    site = "https://inaturalist-open-data.s3.amazonaws.com"
    names = ("photos/1/original.jpeg?15", "photos/2/original.png", "photos/3/large.jpg")
    with serving(lambda r: r.reply(404) if "2/medium" in r.path else echo(r)) as server:
        urls = [*(f"{site}/{name}" for name in names), f"{server.url}/photos/4/original.jpg"]
        assert night(urls, server, mirrors={site: server.url}) == [
            b"/photos/1/medium.jpeg?15",
            b"/photos/2/original.png",
            b"/photos/3/large.jpg",
            b"/photos/4/original.jpg",
        ]
