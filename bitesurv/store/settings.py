"""Reads and writes the settings that a store was last given. No other module reads them.

The webhook's address is a secret, so the store keeps only the name of the file that had it, and a
digest by which it knows the address again.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import ValidationError

from bitesurv.errors import InputError
from bitesurv.settings import Settings, listed_faults, load_settings, webhook_url_in
from bitesurv.settings.values import (
    Values,
    all_values,
    differences,
    given_values,
    with_overrides,
    without_defaults,
)
from bitesurv.store.record.commits import Store
from bitesurv.store.record.schemas import SETTINGS

WEBHOOK_VARIABLE = "BITESURV_WEBHOOK_URL"
"""The environment variable for the webhook's address, if the store knows of no file that has it."""


def stored_settings(store: Store) -> Settings:
    """Returns the store's settings, with the webhook's address if its file still has the same
    one."""
    rows = store.read(SETTINGS)
    settings = settings_in(rows)
    file = settings.alerts.webhook_url_file
    if (
        file
        and (url := webhook_url_in(file))
        and _webhook_digest(url) == _stored_webhook_digest(rows)
    ):
        return with_overrides(settings, {"alerts": {"webhook_url": url}})
    return settings


def usable_settings(store: Store) -> Settings | None:
    """Returns the store's settings, or None if they hold a value that this release refuses."""
    with suppress(InputError):
        return stored_settings(store)
    return None


def settings_in(rows: pa.Table) -> Settings:
    """Returns the settings in the rows of `SETTINGS`, which hold no secrets.

    A key that this release no longer has is ignored. An invalid value raises `InputError`.
    """
    values = _stored_values(rows)
    while True:
        try:
            return Settings.model_validate(values)
        except ValidationError as error:
            retired = [e["loc"] for e in error.errors() if e["type"] == "extra_forbidden"]
            if not retired:  # falling back on a default might lower a privacy threshold
                raise InputError(
                    f"This release can't use the store's settings:{listed_faults(error)}\n"
                    "Give new ones with `bitesurv report --config FILE`."
                ) from error
            for *sections, key in retired:
                del reduce(getitem, map(str, sections), values)[str(key)]


def settings_for_call(
    store: Store | None, config: Path | None, notify: Callable[[str], object]
) -> Settings:
    """Returns the settings for a command that leaves the store's own as they are.

    The keys in `config` replace the store's for this call only, and `notify` is told of those that
    differ.
    """
    if store is None:
        return load_settings(config)
    settings = stored_settings(store)
    given = load_settings(config)
    overrides = given_values(given)
    if url := given.alerts.webhook_url:
        overrides["alerts"]["webhook_url"] = url
    if config and (changes := changes_to(store, with_overrides(settings, overrides))):
        notify(
            "\n  ".join([f"{config} differs from the store's settings:", *changes])
            + "\nThe store keeps its own, and its tables and the map page follow them. "
            "`bitesurv report --config` changes them."
        )
    # The store holds the rows of its regions and tables, so their files are not needed again.
    tables = dict.fromkeys(dict(settings.surveillance.tables))
    no_files = {"surveillance": {"tables": tables, "regions": {"file": None}}}
    return with_overrides(with_overrides(settings, no_files), overrides)


def settings_row(store: Store, settings: Settings) -> pa.Table:
    """Returns the row of `SETTINGS` that gives the store these settings when it is committed."""
    values, alerts = given_values(settings), settings.alerts
    if alerts.webhook_url and not alerts.webhook_url_file:
        values["alerts"]["webhook_url_env"] = WEBHOOK_VARIABLE
    digest = _webhook_digest(alerts.webhook_url) if alerts.webhook_url else None
    if alerts.webhook_url_file and not digest:  # its file is out of reach, and may come back
        digest = _stored_webhook_digest(store.read(SETTINGS))
    return SETTINGS.rows([{"settings": json.dumps(values), "webhook_digest": digest}])


def changes_to(store: Store, settings: Settings) -> list[str]:
    """Returns a line for each of the store's settings that these would change, showing no
    secret."""
    before, after = store.read(SETTINGS), settings_row(store, settings)
    if not len(before):
        return []
    changes = differences(_stored_values(before), _stored_values(after))
    old, new = _stored_webhook_digest(before), _stored_webhook_digest(after)
    if old != new:
        what = "another address" if old and new else "set" if new else "removed"
        # The store notes the address's file by itself, so that is no change of the user's.
        changes = [line for line in changes if not line.startswith("alerts.webhook_url_file")]
        changes.append(f"alerts.webhook_url: {what}")
    return changes


def settings_taken_from(run: Mapping[str, Any]) -> pa.Table:
    """Returns a row of `SETTINGS` with the settings that a run of an earlier format used.

    Such a run recorded every key. No default has changed since, so a value that equals today's
    default is taken to be no choice of the user's, and is left out.
    """
    recorded = json.loads(run["settings"] or "{}")
    values = without_defaults(recorded, all_values(Settings()))
    if "webhook" in (run["alert_channels"] or ()):
        values.setdefault("alerts", {})["webhook_url_env"] = WEBHOOK_VARIABLE
    regions = values.get("surveillance", {}).get("regions", {})
    files = [given["path"] for given in run["inputs"] or () if given["role"] == "regions"]
    if files and files != [regions.get("file")]:  # `--regions` won over the settings' file
        regions.pop("file", None)
    return SETTINGS.rows([{"settings": json.dumps(values)}])


def had_drawn_data(run: Mapping[str, Any]) -> bool:
    """Says whether a run's reports were made up, as the demo's are, going by its settings."""
    return bool(json.loads(run["settings"] or "{}").get("report", {}).get("drawn_data"))


def _stored_values(rows: pa.Table) -> Values:
    return dict(json.loads(rows["settings"][0].as_py())) if len(rows) else {}


def _stored_webhook_digest(rows: pa.Table) -> str | None:
    return next(iter(rows["webhook_digest"].to_pylist()), None)


def _webhook_digest(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:16]
