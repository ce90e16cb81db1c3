"""The alert stage sends each alert, and any update or retraction of it, once on each channel."""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from bitesurv.clock import utc_now
from bitesurv.errors import ConflictError, DamagedError, IncompleteError, InputError
from bitesurv.language.words import Words, words_in
from bitesurv.settings import Settings
from bitesurv.settings.alerts import AlertSettings
from bitesurv.sql_graph.relations import Relations
from bitesurv.store.published import published_tables
from bitesurv.store.record.alert_schemas import ALERTING, DELIVERIES
from bitesurv.store.record.commits import Store
from bitesurv.store.record.manifest import Manifest
from bitesurv.surveillance.alerts.channels import (
    Channel,
    Notice,
    RefusedRecipientsError,
    UndeliveredError,
    channels,
)
from bitesurv.surveillance.alerts.ledger import Event
from bitesurv.surveillance.alerts.signals import UNUSUAL_COUNT

# A process that claimed an alert longer ago than this is taken to have died while sending it.
CLAIM_TIMEOUT = timedelta(hours=1)


def deliver_alerts(store: Store, settings: Settings) -> int:
    """Sends the waiting alerts on every channel, and returns the number of deliveries.

    Raises `IncompleteError` if some could not be sent. Those wait for the next night.
    """
    sent, faults, words = 0, [], words_in(settings.report.language)
    for channel in channels(settings.alerts, words):
        refused: dict[str, str] = {}
        while event := _claim_next(store, channel, skipping=list(refused)):
            state = "failed"
            try:
                event["message"] = _with_cluster_note(store, event)
                _send_with_retries(channel, event, settings.alerts, words)
                state, sent = "delivered", sent + 1
            except UndeliveredError as error:
                refused[event["alert_id"]] = str(error)
                if error.is_temporary and not isinstance(error, RefusedRecipientsError):
                    # The channel is down, so trying the other alerts would only waste time.
                    break
            finally:
                _record_delivery(store, event, channel.name, state)
        faults += [f"by {channel.name} ({why})" for why in sorted(set(refused.values()))]
    if faults:
        raise IncompleteError(
            f"Some alerts could not be sent {' and '.join(faults)}. The tables and the map are "
            "up to date. The next run, or `bitesurv alerts send`, tries again."
        )
    return sent


def send_test_alert(settings: Settings) -> list[str]:
    """Sends a message that says it is a test on every channel, and returns the channels' names.

    Nothing is stored. Raises `IncompleteError` if a channel doesn't take it.
    """
    words, sent, faults = words_in(settings.report.language), [], []
    _ = words.gettext
    event = dict.fromkeys(("region", "taxon", "period_start")) | {
        "alert_id": "test",
        "revision": uuid.uuid4().hex,
        "kind": "test",
        "told_as": "raised",
        "message": _("This is a test. Alerts from bitesurv will arrive here."),
    }
    for channel in channels(settings.alerts, words):
        try:
            channel.send(_notice(event, words), channel.recipients)
            sent.append(channel.name)
        except UndeliveredError as error:
            faults.append(f"by {channel.name} ({error})")
    if faults:
        raise IncompleteError(f"The test could not be sent {' and '.join(faults)}.")
    return sent


def undelivered_alerts(store: Store, settings: AlertSettings) -> set[str]:
    """Returns the ids of the alerts that still wait to be sent on some channel.

    If no channel is set up, these are the alerts that went by neither webhook nor mail.
    """
    if settings.channels:
        return set().union(*(_waiting_ids(store, channel) for channel in settings.channels))
    return _waiting_ids(store, "webhook") & _waiting_ids(store, "mail")


def _waiting_ids(store: Store, channel: str) -> set[str]:
    return {event["alert_id"] for event in waiting_events(store, channel)[0]}


def waiting_events(
    store: Store, channel: str, recipients: Sequence[str] = ()
) -> tuple[list[Event], Manifest]:
    """Returns the alert events that a channel's recipients have yet to be told of.

    Also returns the manifest of the commit from which the events were read.
    """
    with Relations() as relations:
        seen = store.load(relations, ALERTING)
        claimed_after = utc_now() - CLAIM_TIMEOUT
        relations.set_variables(
            channel=channel, recipients=list(recipients), claimed_after=claimed_after
        )
        return relations.rows("from undelivered"), seen


def _claim_next(store: Store, channel: Channel, skipping: list[str]) -> Event | None:
    """Returns the next event that waits on a channel, or None if there is none.

    The event is first recorded as being sent, so that a second process leaves it alone.
    """
    while True:
        waiting, seen = waiting_events(store, channel.name, channel.recipients)
        event = next((row for row in waiting if row["alert_id"] not in skipping), None)
        if event is None:
            return None
        try:
            _record_delivery(store, event, channel.name, "sending", seen)
        except ConflictError:
            continue
        return event


def _with_cluster_note(store: Store, event: Event) -> str:
    """Returns the event's message, with the town of any cluster behind it.

    The town is only in the published tables, so that `forget` leaves none in the record. If they
    can't be read, the alert still goes out.
    """
    if event["kind"] == UNUSUAL_COUNT and event["told_as"] != "retracted":
        with (
            suppress(DamagedError, IncompleteError, InputError),
            published_tables(store) as database,
        ):
            query = (
                "select cluster_note from alerts where alert_id = ? and cluster_note is not null"
            )
            for (note,) in database.execute(query, [event["alert_id"]]).fetchall():
                return f"{event['message']} {note}"
    return str(event["message"])


def _record_delivery(
    store: Store, event: Event, channel: str, state: str, seen: Manifest | None = None
) -> None:
    """Commits the state of an event's delivery on a channel, such as `sending` or `failed`.

    If `seen` is given, it raises `ConflictError` if the deliveries have changed since that commit.
    """
    row = event | {"channel": channel, "state": state, "changed_at": utc_now()}
    store.commit({DELIVERIES: DELIVERIES.rows([row])}, unchanged={DELIVERIES: seen} if seen else {})


def _send_with_retries(
    channel: Channel, event: Event, settings: AlertSettings, words: Words
) -> None:
    """Sends one alert event, and tries again after a temporary failure.

    If the mail server refuses only some addresses, the others are added to the event's `reached`,
    so that no later try mails them again.
    """
    for attempt in range(settings.attempts):
        waiting = [address for address in event["recipients"] if address not in event["reached"]]
        try:
            return channel.send(_notice(event, words), waiting)
        except UndeliveredError as error:
            if isinstance(error, RefusedRecipientsError):
                event["reached"] += error.reached
            is_last = attempt == settings.attempts - 1
            if not error.is_temporary or is_last or error.wait_s > settings.max_retry_after_s:
                raise
            time.sleep(max(error.wait_s, settings.retry_wait_s * 2**attempt))
    return None


def _notice(event: Event, words: Words) -> Notice:
    """Returns the content that is sent for an alert event, which is also the webhook's JSON."""
    _, message = words.gettext, event["message"]
    texts = {
        "raised": message,
        "updated": _("Updated: %(message)s", message=message),
        "retracted": _("Retracted by later data: %(message)s", message=message),
        "reinstated": _("Reinstated: %(message)s", message=message),
    }
    names = ("alert_id", "kind", "region", "taxon", "message")
    return {name: event[name] for name in names} | {
        "event": event["told_as"],
        "delivery_id": f"{event['alert_id']}-{event['revision']}",
        "period_start": event["period_start"] and event["period_start"].isoformat(),
        "text": texts[event["told_as"]],
    }
