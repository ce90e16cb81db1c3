"""The alert stage: sends each alert, and any update or retraction of it, once on each channel."""

import time
from collections.abc import Sequence
from datetime import timedelta

from bitesurv.clock import utc_now
from bitesurv.errors import ConflictError, IncompleteError
from bitesurv.settings import Settings
from bitesurv.settings.alerts import AlertSettings
from bitesurv.sql_graph.relations import Relations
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

CLAIM_LASTS = timedelta(hours=1)  # after this, the process that was sending is taken to be dead
_PREFIXES = {
    "raised": "",
    "updated": "Updated: ",
    "retracted": "Retracted by later data: ",
    "reinstated": "Reinstated: ",
}


def deliver_alerts(store: Store, settings: Settings) -> int:
    """Returns how many were sent. Raises `IncompleteError` if some wait for the next night."""
    sent, faults = 0, []
    for channel in channels(settings.alerts):
        refused: dict[str, str] = {}
        while event := _claim_next(store, channel, skipping=list(refused)):
            state = "failed"
            try:
                _with_retries(channel, event, settings.alerts)
                state, sent = "delivered", sent + 1
            except UndeliveredError as error:
                refused[event["alert_id"]] = str(error)
                if error.passing and not isinstance(error, RefusedRecipientsError):
                    break  # the channel is down, so the others would only wait in vain
            finally:
                _record(store, event, channel.name, state)
        faults += [f"by {channel.name} ({why})" for why in sorted(set(refused.values()))]
    if faults:
        raise IncompleteError(
            f"Some alerts could not be sent {' and '.join(faults)}. The tables and the report are "
            "up to date. The next run, or `bitesurv alerts send`, tries again."
        )
    return sent


def undelivered_alerts(store: Store, settings: AlertSettings) -> set[str]:
    """The ids of the alerts that wait on any channel or, if none is set up, that went nowhere."""
    if settings.channels:
        return set().union(*(_waiting_ids(store, channel) for channel in settings.channels))
    return _waiting_ids(store, "webhook") & _waiting_ids(store, "mail")


def _waiting_ids(store: Store, channel: str) -> set[str]:
    return {event["alert_id"] for event in waiting_events(store, channel)[0]}


def waiting_events(
    store: Store, channel: str, recipients: Sequence[str] = ()
) -> tuple[list[Event], Manifest]:
    """Those that a channel's recipients have yet to hear of, and the commit that says so."""
    with Relations() as relations:
        seen = store.load(relations, ALERTING)
        claimed_after = utc_now() - CLAIM_LASTS
        relations.set(channel=channel, recipients=list(recipients), claimed_after=claimed_after)
        return relations.rows("from undelivered"), seen


def _claim_next(store: Store, channel: Channel, skipping: list[str]) -> Event | None:
    """Marks one waiting event as being sent, so that a second process leaves it alone."""
    while True:
        waiting, seen = waiting_events(store, channel.name, channel.recipients)
        event = next((row for row in waiting if row["alert_id"] not in skipping), None)
        if event is None:
            return None
        try:
            _record(store, event, channel.name, "sending", seen)
        except ConflictError:
            continue
        return event


def _record(
    store: Store, event: Event, channel: str, state: str, seen: Manifest | None = None
) -> None:
    row = event | {"channel": channel, "state": state, "changed_at": utc_now()}
    store.commit({DELIVERIES: DELIVERIES.rows([row])}, unchanged={DELIVERIES: seen} if seen else {})


def _with_retries(channel: Channel, event: Event, settings: AlertSettings) -> None:
    """Notes in the event's `reached` who has taken it, so that no later try mails them again."""
    for attempt in range(settings.attempts):
        waiting = [address for address in event["recipients"] if address not in event["reached"]]
        try:
            return channel.send(_notice(event), waiting)
        except UndeliveredError as error:
            if isinstance(error, RefusedRecipientsError):
                event["reached"] += error.reached
            is_last = attempt == settings.attempts - 1
            if not error.passing or is_last or error.wait_s > settings.max_retry_after_s:
                raise
            time.sleep(max(error.wait_s, settings.retry_wait_s * 2**attempt))
    return None


def _notice(event: Event) -> Notice:
    names = ("alert_id", "kind", "region", "taxon", "message")
    return {name: event[name] for name in names} | {
        "event": event["told_as"],
        "delivery_id": f"{event['alert_id']}-{event['revision']}",
        "period_start": event["period_start"] and event["period_start"].isoformat(),
        "text": _PREFIXES[event["told_as"]] + event["message"],
    }
