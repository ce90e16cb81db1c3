"""Converts settings to plain nested dicts, in which form they are stored, compared and merged."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from bitesurv.settings import Settings

Values: TypeAlias = dict[str, Any]
"""Sections and keys, as in a TOML file."""


def given_values(settings: Settings) -> Values:
    """Returns the keys that the user set, without secrets.

    The other keys are left out, so that they follow each release's defaults.
    """
    return settings.model_dump(mode="json", exclude_unset=True)


def all_values(settings: Settings) -> Values:
    """Returns every key that has a value, defaults included, without secrets."""
    return settings.model_dump(mode="json", exclude_none=True)


def with_overrides(settings: Settings, overrides: Values) -> Settings:
    """Returns the settings with some keys replaced. The webhook's secret address is kept."""
    secret = {"alerts": {"webhook_url": settings.alerts.webhook_url}}
    return Settings.model_validate(_merged(_merged(given_values(settings), secret), overrides))


def without_defaults(values: Values, defaults: Mapping[str, Any]) -> Values:
    """Returns only the keys whose values differ from the defaults."""
    kept = {}
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(defaults.get(key), dict):
            value = without_defaults(value, defaults[key]) or None
        if value is not None and value != defaults.get(key):
            kept[key] = value
    return kept


def differences(before: Values, after: Values) -> list[str]:
    """Returns a line for each key that differs, such as `report.language: "en" -> "es"`."""
    defaults = all_values(Settings())
    old, new = (dict(_dotted(_merged(defaults, values))) for values in (before, after))
    return [
        f"{key}: {old.get(key, 'not set')} -> {new.get(key, 'not set')}"
        for key in sorted(old | new)
        if old.get(key) != new.get(key)
    ]


def _merged(values: Values, overrides: Values) -> Values:
    """Returns the values with the overrides applied, merging nested sections key by key."""
    merged = dict(values)
    for key, value in overrides.items():
        are_sections = isinstance(value, dict) and isinstance(values.get(key), dict)
        merged[key] = _merged(values[key], value) if are_sections else value
    return merged


def _dotted(values: Values, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yields each key's dotted name, and its value as a user would type it."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            is_whole = isinstance(value, float) and value.is_integer()
            yield prefix + key, json.dumps(int(value) if is_whole else value, ensure_ascii=False)
