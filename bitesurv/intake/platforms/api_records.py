"""Helps to turn an API's nested JSON records into a table that the readers of exports can use."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bitesurv.filesystems.documents import Document
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Layout, Table, recognise_table


def dig(record: Any, path: str) -> Any:
    """Returns the value at a path such as `taxon.name`, or None if the record has another shape."""
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def dig_list(record: Any, path: str) -> list[Any]:
    """Returns the list at a path such as `taxon.ancestors`, or an empty list if there is none."""
    found = dig(record, path)
    return found if isinstance(found, list) else []


def table_of(name: str, rows: Iterable[Mapping[str, Any]], layout: Layout) -> Table:
    """Builds a `Table` from one or more flat records.

    An API's spelling is fixed, so the user's settings under [intake] are not used.
    """
    content = "\n".join(map(json.dumps, rows)).encode()
    document = Document(name, lambda: io.BytesIO(content))
    return recognise_table(document, [replace(layout, telltale_values=())], IntakeSettings())
