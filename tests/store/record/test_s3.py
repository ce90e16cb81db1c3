"""A real S3 server, behind a relay that counts bytes and misbehaves as other servers do."""

import http.client
import os
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pyarrow as pa
import pytest
import s3fs

from bitesurv.errors import DamagedError, InputError
from bitesurv.filesystems.files import open_files
from bitesurv.filesystems.layout import LEASES
from bitesurv.maintenance.forget import forget_and_rebuild
from bitesurv.store import lock
from bitesurv.store.lock import StoreLock
from bitesurv.store.opening import open_store
from bitesurv.store.privacy.forget_plan import ForgetRequest
from bitesurv.store.record.table import RecordTable
from tests.intake.server import serving
from tests.nights import finish, start
from tests.store.commands import ask, command, night
from tests.store.test_folders import KILLED_WHILE_PUBLISHING

WIDE = RecordTable("wide", pa.schema({"key": pa.string(), "bulk": pa.binary()}), ("key",))


def error(code):
    return f"<Error><Code>{code}</Code><Message>{code}</Message></Error>".encode()


@pytest.fixture
def relay(s3_server, monkeypatch):
    def answer(request):
        if refusal := server.intercept(request):
            return request.reply(*refusal)
        with closing(http.client.HTTPConnection("127.0.0.1", s3_server.ports[0])) as upstream:
            headers = {name: value for name, value in request.headers.items() if name != "Expect"}
            upstream.request(request.command, request.path, request.body, headers)
            response = upstream.getresponse()
            body, headers = response.read(), dict(response.getheaders())
        server.sent += len(body)
        if response.status == 412 and server.ignores_conditions:
            return request.reply(200)
        length = headers.pop("Content-Length", None) or len(body)
        headers.pop("Transfer-Encoding", None)
        return request.reply(response.status, body, Content_Length=length, **headers)

    with serving(answer) as server:
        server.RequestHandlerClass = type(
            "Relay",
            (server.RequestHandlerClass,),
            {"protocol_version": "HTTP/1.1", "disable_nagle_algorithm": True},
        )
        server.sent, server.ignores_conditions, server.intercept = 0, False, lambda request: None
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        s3fs.S3FileSystem.clear_instance_cache()
        yield server
    s3fs.S3FileSystem.clear_instance_cache()


def test_only_the_columns_and_row_groups_needed_are_fetched_and_verified(relay, s3_bucket):
    store, random = open_store(s3_bucket, create=True), np.random.default_rng(0)
    keys = [f"{number:010}" for number in range(200_000)]
    manifest = store.commit(
        {WIDE: pa.table({"key": keys, "bulk": [random.bytes(100) for _ in keys]})}
    )
    [part] = manifest.parts("wide")
    for columns, among, most in [
        (["key"], None, 0.1),
        (None, ("key", keys[-3:]), 0.15),
        (None, ("key", ["x"]), 0.001),
    ]:
        relay.sent = 0
        assert len(store.read(WIDE, columns, among=among)) in (0, 3, 200_000)
        assert relay.sent < most * part.size

    content = bytearray(store.files.read(part.path))
    content[-200_000] ^= 1
    for harmed in (content, content[:1000]):
        store.files.write(part.path, bytes(harmed))
        with pytest.raises(DamagedError, match=part.path):
            store.read(WIDE, among=("key", keys[-3:]))


def test_a_conflict_is_tried_again(relay, s3_bucket):
    store, conflicts = (
        open_store(s3_bucket, create=True),
        [(409, error("ConditionalRequestConflict"))] * 3,
    )
    relay.intercept = lambda r: "If-None-Match" in r.headers and conflicts and conflicts.pop()
    store.commit({WIDE: WIDE.rows([{"key": "a"}])})
    assert (conflicts, len(store.read(WIDE)), store.manifest_numbers()) == ([], 1, [2])


def test_a_server_that_ignores_conditional_writes_is_refused(relay, s3_bucket):
    relay.ignores_conditions = True
    with pytest.raises(InputError, match="conditional writes"):
        open_store(s3_bucket, create=True)
    assert list(open_files(s3_bucket).walk()) == []


@pytest.fixture
def store_on_s3(relay, s3_bucket, small_store):
    s3fs.S3FileSystem().put(f"{small_store}/", s3_bucket, recursive=True)
    return s3_bucket


def test_forget_says_so_when_deletes_are_denied_and_finishes_later(relay, store_on_s3):
    def deny(request):
        keys = re.findall(rb"<Key>.*?</Key>", request.body) if "?delete" in request.path else []
        errors = (b"<Error>%s<Code>AccessDenied</Code></Error>" % key for key in keys)
        return keys and (200, b"<DeleteResult>%s</DeleteResult>" % b"".join(errors))

    relay.intercept, files = deny, open_store(store_on_s3).files
    output = command("forget", "--reporter=ann", "--store", store_on_s3, status=1)
    assert "was not deleted: AccessDenied" in output
    relay.intercept = lambda request: None
    command("forget", "--reporter=ann", "--store", store_on_s3)
    assert len(list(files.walk("working"))) == len(list(files.walk("record/submissions"))) == 1
    command("check", "--store", store_on_s3)


def test_forget_waits_for_a_night(store_on_s3, inbox, monkeypatch):
    monkeypatch.setattr(lock, "LEASE_S", 2.0)
    waiting = threading.Event()
    with ThreadPoolExecutor() as threads:
        with StoreLock(open_store(store_on_s3).files):
            forgetting = threads.submit(
                forget_and_rebuild,
                store_on_s3,
                ForgetRequest(["ann"]),
                None,
                lambda _: waiting.set(),
            )
            assert waiting.wait(60)
            time.sleep(3)  # longer than a lease, so the holder must have renewed it
            assert not forgetting.done()
        assert forgetting.result().change.reports == 1
    night(store_on_s3, inbox / "june.csv")
    assert ask(store_on_s3, "from photos where file = 'a.jpg'") == []


def test_a_killed_holders_lease_runs_out(s3_bucket):
    files = open_store(s3_bucket, create=True).files
    files.write(f"{LEASES}/{7:012}", str(time.time() + 1).encode())
    with StoreLock(files):
        assert files.names(LEASES) == [f"{8:012}"]
        assert StoreLock(files).is_held()
    assert not StoreLock(files).is_held()


def test_a_kill_while_publishing_leaves_nothing_in_the_temporary_folder(store_on_s3, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    options = {"command": [sys.executable, "-c", KILLED_WHILE_PUBLISHING]}
    options["env"] = os.environ | {"TMPDIR": str(temporary)}
    finish(start("report", "--store", store_on_s3, **options), status=-9)
    assert list(temporary.iterdir()) == []
