"""Against real servers on loopback."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email import message_from_bytes, policy
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiosmtpd.controller import Controller

from bitesurv.errors import IncompleteError
from bitesurv.night.alert import deliver_alerts, send_test_alert, waiting_events
from bitesurv.settings import Settings
from bitesurv.store.opening import open_store
from bitesurv.store.record.alert_schemas import ALERT_EVENTS
from bitesurv.surveillance.alerts.ledger import acknowledge
from tests.surveillance.stores import MONDAY, at_village, quiet_villages, reports, week


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.failures.pop(0) if server.failures else 200
            server.requests.append((status, self.headers, body))
            self.send_response(status)
            self.send_header("Retry-After", server.retry_after)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.failures, server.retry_after = [], [], "soon"
    server.url = f"http://127.0.0.1:{server.server_port}/secret-path"
    server.received = lambda: [
        body["delivery_id"] for code, _, body in server.requests if code == 200
    ]
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def mailbox():
    class Mailbox:
        def __init__(self):
            self.messages, self.failures, self.reached, self.greetings = [], [], [], []
            self.refusals = {}

        async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
            if self.refusals.get(address):
                return self.refusals[address].pop(0)
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            if self.failures:
                return self.failures.pop(0)
            self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
            self.reached += envelope.rcpt_tos
            self.greetings.append(session.host_name)
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    box = Mailbox()
    box.settings = {"host": "127.0.0.1", "port": port, "sender": "night@example.org"}
    box.settings |= {"recipients": ["officer@example.org"], "security": "none"}
    controller = Controller(box, hostname="127.0.0.1", port=port, server_hostname="localhost")
    controller.start()
    yield box
    controller.stop()


@pytest.fixture
def store(tmp_path):
    return open_store(tmp_path, create=True)


def record(store, alert_id, revision=1, event="raised", **columns):
    row = {"alert_id": alert_id, "revision": revision, "event": event, "period_start": MONDAY}
    row |= {"message": "Aedes in Málaga", "notify": True} | columns
    store.commit({ALERT_EVENTS: ALERT_EVENTS.rows([row])})


def deliver(store, **alerts):
    return deliver_alerts(store, Settings.model_validate({"alerts": {"retry_wait_s": 0} | alerts}))


def test_a_night_posts_its_alert_once_and_stores_no_secret(programme, webhook, monkeypatch):
    monkeypatch.setenv("HOOK_TOKEN", "sesame")
    alerts = {"webhook_url": webhook.url, "webhook_token_env": "HOOK_TOKEN"}
    for rows in (reports(aedes=150), []):
        programme.night(rows, alerts=alerts).publish()
        deliver_alerts(programme.store, programme.settings)
    [(_, headers, body)] = webhook.requests
    assert headers["Authorization"] == "Bearer sesame"
    assert headers["Idempotency-Key"] == body["delivery_id"]
    assert programme.ask("select alert_id, message from alerts where delivered_at is not null") == [
        (body["alert_id"], body["message"])
    ]
    assert programme.ask("from runs where settings like '%secret-path%'") == []


def test_a_passing_failure_is_retried_then_left_for_the_next_night(store, webhook):
    record(store, "a")
    webhook.failures = [503, 429, 500, 502]
    with pytest.raises(IncompleteError, match="HTTP 500"):
        deliver(store, webhook_url=webhook.url)
    assert [deliver(store, webhook_url=webhook.url) for _ in range(2)] == [1, 0]
    assert len(webhook.requests) == 5


def test_a_refused_alert_does_not_hold_up_the_others(store, webhook):
    record(store, "a")
    record(store, "b")
    webhook.failures = [400]
    with pytest.raises(IncompleteError, match="HTTP 400"):
        deliver(store, webhook_url=webhook.url)
    assert webhook.received() == ["b-1"]


def test_only_what_changes_the_recipients_picture_is_sent(store, webhook):
    record(store, "sent")
    deliver(store, webhook_url=webhook.url)
    record(store, "history", notify=False)
    record(store, "seen")
    acknowledge(store, ["seen"], "Ana", None)
    record(store, "unsent")
    for alert_id in ("sent", "unsent"):
        record(store, alert_id, 2, "retracted")
    deliver(store, webhook_url=webhook.url)
    assert webhook.received() == ["sent-1", "sent-2"]
    assert webhook.requests[-1][2]["text"].startswith("Retracted")


def test_two_processes_never_send_one_alert_twice(store, webhook):
    for alert_id in "abcd":
        record(store, alert_id)
    with ThreadPoolExecutor() as pool:
        assert sum(pool.map(lambda _: deliver(store, webhook_url=webhook.url), range(2))) == 4
    assert sorted(webhook.received()) == ["a-1", "b-1", "c-1", "d-1"]


def test_mail_is_retried_sent_once_and_keeps_text_out_of_its_headers(store, mailbox, webhook):
    record(store, "a", message="Aedes in Málaga\r\nBcc: other@example.org")
    mailbox.failures = ["451 try later"]
    assert [deliver(store, mail=mailbox.settings, webhook_url=webhook.url) for _ in range(2)] == [
        2,
        0,
    ]
    [message] = mailbox.messages
    assert message["Subject"] == "[bitesurv] Aedes in Málaga Bcc: other@example.org"
    assert message["Bcc"] is None
    assert "no forecast of cases" in message.get_content()


def test_mail_is_not_sent_in_the_clear_by_default(store, mailbox):
    record(store, "a")
    del mailbox.settings["security"]
    with pytest.raises(IncompleteError, match="STARTTLS"):
        deliver(store, mail=mailbox.settings)
    assert mailbox.messages == []


def test_a_refused_recipient_is_named_and_the_others_get_each_alert_once(store, mailbox):
    record(store, "a")
    record(store, "b")
    mailbox.refusals = {"gone@x.org": ["550 no such user"] * 99, "full@x.org": ["452 full"]}
    mail = mailbox.settings | {"recipients": ["Ana <ana@x.org>", "gone@x.org", "full@x.org"]}
    for _ in range(2):
        with pytest.raises(IncompleteError, match=r"gone@x\.org was refused: 550 no such user"):
            deliver(store, mail=mail)
        assert sorted(mailbox.reached) == ["ana@x.org"] * 2 + ["full@x.org"] * 2
    assert len(waiting_events(store, "mail")[0]) == 2

    record(store, "a", 2, "retracted")
    record(store, "b", 2, "updated")
    deliver(store, mail=mail | {"recipients": ["ana@x.org", "full@x.org"]})
    assert mailbox.reached[4:] == ["ana@x.org", "full@x.org"]
    assert mailbox.messages[-1]["Subject"].startswith("[bitesurv] Retracted")
    assert waiting_events(store, "mail")[0] == []


def test_the_mail_server_is_greeted_with_this_machines_name(store, mailbox, monkeypatch):
    monkeypatch.setattr(socket, "getfqdn", lambda: "night.example.org")
    for alert_id, named in (("a", {}), ("b", {"ehlo_name": "relay.example.org"})):
        record(store, alert_id)
        deliver(store, mail=mailbox.settings | named)
    assert mailbox.greetings == ["night.example.org", "relay.example.org"]


def test_naming_the_species_is_sent_as_an_update(store, webhook):
    for revision, event, taxon in ((1, "raised", "aedes"), (2, "updated", "Aedes aegypti")):
        record(store, "a", revision, event, kind="introduced", taxon=taxon)
        assert [deliver(store, webhook_url=webhook.url) for _ in range(2)] == [1, 0]
    assert [body["event"] for *_, body in webhook.requests] == ["raised", "updated"]


@pytest.mark.parametrize("form", [str, lambda s: formatdate(time.time() + s, usegmt=True)])
def test_retry_after_is_waited_for_up_to_a_limit(store, webhook, monkeypatch, form):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    record(store, "a")
    webhook.failures, webhook.retry_after = [429], form(100)
    assert deliver(store, webhook_url=webhook.url) == 1
    assert waits == [pytest.approx(100, abs=30)]

    record(store, "b")
    record(store, "c")
    webhook.failures, webhook.retry_after = [503], form(3600)
    with pytest.raises(IncompleteError, match="HTTP 503, retry after 3,"):
        deliver(store, webhook_url=webhook.url)
    assert (len(waits), len(webhook.requests)) == (1, 3)


def test_teams_gets_a_card_in_which_text_stays_text(store, webhook):
    text = "Aedes in [North](https://example.org) **{{DATE(2019-06-03T00:00:00Z)}}**"
    record(store, "a", message=text)
    deliver(store, webhook_url=webhook.url, webhook_format="teams")
    [(_, _, body)] = webhook.requests
    [attachment] = body["attachments"]
    assert body["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    blocks = attachment["content"]["body"]
    assert {block["type"] for block in blocks} == {"RichTextBlock"}
    runs = [run["text"] for run in blocks[0]["inlines"]]
    assert "".join(runs) == text
    assert not any("{{" in run for run in runs)


@pytest.mark.parametrize("has_tables", [True, False])
def test_an_unusual_count_is_sent_with_its_town_or_at_least_sent(programme, webhook, has_tables):
    programme.night(quiet_villages() + at_village(0, week(11), 30)).publish()
    if not has_tables:
        (programme.folder / "store/bitesurv.duckdb").unlink()
    deliver(programme.store, webhook_url=webhook.url)
    [body] = (body for *_, body in webhook.requests if body["kind"] == "unusual_count")
    assert body["text"].endswith("whose nearest town is Bansoa.") is has_tables


def test_a_test_message_goes_on_each_channel(programme, webhook, mailbox):
    alerts = {"webhook_url": webhook.url, "mail": mailbox.settings}
    programme.night([], alerts=alerts, report={"language": "es"})
    assert send_test_alert(programme.settings) == ["webhook", "mail"]
    [(_, _, body)], [mail] = webhook.requests, mailbox.messages
    assert body["kind"] == "test"
    assert body["text"].startswith("Esto es una prueba")
    assert body["text"] in mail["Subject"]
    webhook.failures = [404]
    with pytest.raises(IncompleteError, match=r"by webhook \(HTTP 404\)"):
        send_test_alert(programme.settings)
    assert len({body["delivery_id"] for _, _, body in webhook.requests}) == 2
