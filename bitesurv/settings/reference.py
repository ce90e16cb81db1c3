"""Writes the settings' reference: `python -m bitesurv.settings.reference > docs/settings.md`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from bitesurv.settings import Settings
from bitesurv.settings.section import Section
from bitesurv.settings.tables import TableSource

_OPENING = """\
# Settings

Settings are a TOML file, given with `--config`. You need only the keys that you change. A misspelt
one is an error, and paths are relative to the file.

```toml
[models]
insect = "models/our_mosquitoes"

[surveillance]
period = "mmwr_week"

[surveillance.tables]
temperatures = "temperatures.csv"
```

[The store keeps them](store.md#settings) until it is given others, and `runs` records each run's.
[Secrets](alerts.md#secrets) are never stored.

This page is generated from [`bitesurv/settings/`](../bitesurv/settings). After a change there, run
`python -m bitesurv.settings.reference > docs/settings.md`.
"""
_HEADER = "| key | takes | default | meaning |\n|---|---|---|---|"
_TYPES: dict[object, str] = {
    bool: "`true` or `false`",
    int: "whole number",
    float: "number",
    str: "text",
    Path: "path",
    TableSource: "[options](#a-tables-options)",
}
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def render() -> str:
    """Returns the whole of `docs/settings.md`, as Markdown."""
    parts = [_OPENING]
    for name, field, section in _sections(Settings):
        keys = section.model_fields.items()
        rows = [_row(key, each) for key, each in keys if not _section_of(each)]
        parts.append("\n".join([f"## `[{name}]`", "", _meaning(field), "", _HEADER, *rows, ""]))
    rows = [_row(key, field) for key, field in TableSource.model_fields.items()]
    parts.append(
        "\n".join(["## A table's options", "", str(TableSource.__doc__), "", _HEADER, *rows, ""])
    )
    return "\n".join(parts)


def undescribed() -> list[str]:
    """Returns the dotted names of the sections and keys that have no docstring."""
    fields: dict[str, FieldInfo] = {}
    for name, field, section in _sections(Settings):
        fields[name] = field
        fields |= {f"{name}.{key}": each for key, each in section.model_fields.items()}
    return [name for name, field in fields.items() if not _meaning(field)]


def _sections(
    parent: type[Section], prefix: str = ""
) -> Iterator[tuple[str, FieldInfo, type[Section]]]:
    """Yields each section's dotted name, field and class, followed by the sections inside it."""
    for key, field in parent.model_fields.items():
        if section := _section_of(field):
            yield prefix + key, field, section
            yield from _sections(section, f"{prefix}{key}.")


def _section_of(field: FieldInfo) -> type[Section] | None:
    """Returns the class of the section that a field holds, or None if the field is a plain key."""
    for kind in (field.annotation, *get_args(field.annotation)):
        if isinstance(kind, type) and issubclass(kind, Section):
            return kind
    return None


def _row(key: str, field: FieldInfo) -> str:
    """Returns a setting's row of the Markdown table: its key, type, default and meaning."""
    bounds = [
        f"{sign} {getattr(rule, name)}"
        for name, sign in _BOUNDS.items()
        for rule in field.metadata
        if hasattr(rule, name)
    ]
    takes = f"{_type_in_words(field.annotation)} {', '.join(bounds)}".strip()
    cells = (f"`{key}`", takes, _default(field), _meaning(field))
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _type_in_words(kind: object) -> str:
    """Describes a setting's Python type for users, such as "list of texts"."""
    origin, members = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type_in_words(members[0])
    if origin is Literal:
        return " or ".join(map(_as_toml, members))
    if origin is dict:
        return "table"
    if origin is tuple:
        return "list of " + re.sub("text|number", r"\g<0>s", _type_in_words(members[0]))
    # TOML has no null, so None is not offered: users leave such a key out.
    if origin in (Union, UnionType):
        return " or ".join(_type_in_words(member) for member in members if member is not NoneType)
    return _TYPES[kind]


def _default(field: FieldInfo) -> str:
    """Returns what the table shows as a setting's default: its value, "none" or "required"."""
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "none" if value is None else _as_toml(value)


def _as_toml(value: object) -> str:
    """Writes a value as a user would type it in TOML, between Markdown's backticks."""
    is_long_number = isinstance(value, int) and value >= 10_000
    return f"`{value:_}`" if is_long_number else f"`{json.dumps(value)}`"


def _meaning(field: FieldInfo) -> str:
    """Returns a setting's docstring on one line."""
    return " ".join((field.description or "").split())


if __name__ == "__main__":
    print(render(), end="")
