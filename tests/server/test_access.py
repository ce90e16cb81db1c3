import json
import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from bitesurv.errors import InputError
from bitesurv.server import listening
from bitesurv.settings import Settings
from tests.demo.nights import drawing, models
from tests.server.serving import Client


@pytest.fixture
def no_sockets(monkeypatch):
    """These tests must not listen anywhere, even if the check that they test is broken."""
    monkeypatch.setattr(listening, "_listening_socket", lambda *_: pytest.fail("it went on"))
    monkeypatch.delenv("BITESURV_TOKEN", raising=False)


@pytest.mark.usefixtures("no_sockets")
@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example"])
def test_another_address_needs_a_token(host):
    with pytest.raises(InputError, match="needs a token in BITESURV_TOKEN"):
        listening.serve(None, None, host, 0, print, print)


@pytest.mark.usefixtures("no_sockets")
def test_a_token_must_be_long(monkeypatch):
    server = Settings().server
    assert {listening.required_token(h, server) for h in ("127.0.0.1", "::1", "localhost")} == {
        None
    }
    monkeypatch.setenv("BITESURV_TOKEN", "secret")
    with pytest.raises(InputError, match="16 or more"):
        listening.required_token("0.0.0.0", server)
    monkeypatch.setenv("BITESURV_TOKEN", "0123456789abcdef\n")
    assert listening.required_token("0.0.0.0", server) == "0123456789abcdef"


def test_a_port_in_use_is_named(monkeypatch):
    monkeypatch.delenv("BITESURV_TOKEN", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use"):
        listening.serve(None, None, "127.0.0.1", taken.getsockname()[1], print, print)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://site.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "site.example", "Origin": "http://site.example"},
        {"Host": "127.0.0.1.site.example"},
    ],
)
def test_other_sites_are_refused(client, headers):
    answers = [client.get("/health", headers=headers), client.classify(b"", headers=headers)]
    assert [answer.status_code for answer in answers] == [403, 403]
    assert not any("Access-Control-Allow-Origin" in answer.headers for answer in answers)


def test_a_link_opens_a_page_but_no_frame_does(client):
    page = client.get("/review", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.ok
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


def test_the_command_serves_with_a_token_and_without_ray_or_tensorflow(tmp_path):
    for name in ("ray", "tensorflow", "keras"):
        (tmp_path / f"{name}.py").write_text("raise RuntimeError('it was imported')")
    chosen = "".join(f"{task} = {json.dumps(path)}\n" for task, path in models().items())
    (tmp_path / "s.toml").write_text(f"[server]\nworkers = 1\n[models]\n{chosen}")
    command = [sys.executable, "-m", "bitesurv", "serve", "--port=0", "--config=s.toml"]
    token = "a-token-that-is-long"
    environment = os.environ | {"BITESURV_TOKEN": token, "PYTHONPATH": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, **pipes) as server:
        try:
            client = Client(int(re.search(r"127\.0\.0\.1:(\d+)", server.stdout.readline())[1]))
            for wrong in ({}, {"Authorization": "Bearer é"}, {"Authorization": token}):
                assert client.get("/health", headers=wrong).status_code == 401
            assert client.classify(drawing(0)).status_code == 401
            assert client.get("/try").ok
            client.headers.update({"Authorization": f"Bearer {token}", "Host": "behind.a.proxy"})
            assert client.classify(drawing(0)).json()["label"] == "aedes"
            seen = {"label": "aedes", "latitude": 41.39, "longitude": 2.17}
            body = {"classifications": [seen | {"observed_at": "2019-08-05"}]}
            [first, *_] = client.post("/risk-assessment", json=body).json()["risk"]
            assert ("Barcelona" in first["region"], first["published"]) == (True, None)
            assert "--store" in client.get("/review").text
        finally:
            server.send_signal(signal.SIGINT)
        log = server.communicate()[1]
    assert server.returncode == 0
    assert "POST /risk-assessment 200" in log
    assert [secret for secret in ("41.39", token, "Traceback") if secret in log] == []
