"""Provides `bitesurv.classify`, which names what photos show without storing anything."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from bitesurv.errors import InputError
from bitesurv.python_api.child import Location, call_in_child

_COLUMNS = {
    **dict.fromkeys(("file", "status", "reason", "detail", "subject", "label", "species"), "str"),
    "confidence": "float64",
    "box": "object",
    "insects": "Int64",
    **dict.fromkeys(("rule", "model", "models_version"), "str"),
}


def classify(
    photos: Location | bytes | Iterable[Location | bytes], *, config: Location | None = None
) -> pd.DataFrame:
    """Names the insect or bite in each photo, as the night would. Nothing is stored.

    A photo is a file, or its content. A folder or a zip stands for the photos in it. Each gets a
    row, in order, with columns as in the table `photos`: one that can't be used is `rejected`.
    Raises `InputError` for wrong settings, and `IncompleteError` if storage or memory fails.
    """
    given: list[str | bytes] = []
    is_one = isinstance(photos, str | bytes | os.PathLike) or not isinstance(photos, Iterable)
    listed: Any = [photos] if is_one else photos
    for photo in listed:
        if not isinstance(photo, str | bytes | os.PathLike):
            raise InputError(f"A photo is a path or a file's bytes, not {type(photo).__name__}.")
        given.append(photo if isinstance(photo, bytes) else os.fspath(photo))
    settings = Path(config) if config else None
    rows = call_in_child(
        "bitesurv.python_api.answers:classify_in_child", photos=given, config=settings
    )
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
