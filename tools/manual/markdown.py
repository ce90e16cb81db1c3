"""Writes Markdown tables, and describes the fields of a pydantic model in one."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

_TYPES: dict[object, str] = {
    bool: "`true` or `false`",
    int: "whole number",
    float: "number",
    str: "text",
    Path: "path",
    date: "date",
    datetime: "date or time",
}
_BOUNDS = {"gt": ">", "ge": ">=", "lt": "<", "le": "<="}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Returns a Markdown table. Each cell is put on one line."""
    lines = [header, ["---"] * len(header), *rows]
    cells = ([one_line(cell).replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def fields_table(fields: Mapping[str, FieldInfo], *, defaults: bool = True) -> str:
    """Returns a table of each field's name, type, default and meaning."""
    return table(
        ["name", "type", *["default"] * defaults, "meaning"],
        (
            [f"`{name}`", _takes(field), *[_default(field)] * defaults, field.description or ""]
            for name, field in fields.items()
        ),
    )


def _takes(field: FieldInfo) -> str:
    """Returns a field's type with its bounds, such as "whole number > 0"."""
    bounds = [
        f"{sign} {getattr(rule, name)}"
        for name, sign in _BOUNDS.items()
        for rule in field.metadata
        if hasattr(rule, name)
    ]
    return f"{_type_in_words(field.annotation)} {', '.join(bounds)}"


def _type_in_words(kind: object) -> str:
    """Describes a Python type for users, such as "list of texts"."""
    origin, members = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _type_in_words(members[0])
    if origin is Literal:
        return " or ".join(map(_as_typed, members))
    if origin is dict:
        return "table"
    if origin in (tuple, list):
        return "list of " + re.sub("text|number", r"\g<0>s", _type_in_words(members[0]))
    # None is not offered, since users leave such a field out.
    if origin in (Union, UnionType):
        return " or ".join(_type_in_words(member) for member in members if member is not NoneType)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return f"`{kind.__name__}`"
    return _TYPES[kind]


def _default(field: FieldInfo) -> str:
    """Returns what the table shows as a field's default: its value, "none" or "required"."""
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "none" if value in (None, "") or isinstance(value, BaseModel) else _as_typed(value)


def _as_typed(value: object) -> str:
    """Writes a value as a user would type it, between Markdown's backticks."""
    is_long_number = isinstance(value, int) and value >= 10_000
    return f"`{value:_}`" if is_long_number else f"`{json.dumps(value)}`"
