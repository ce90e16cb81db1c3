"""An API's nested JSON records, as a table for the readers of exports."""

import io
import json
from collections.abc import Iterable, Mapping
from typing import Any

from bitesurv.filesystems.documents import Document
from bitesurv.settings.night import IntakeSettings
from bitesurv.tabular import Layout, Table, recognise_table


def dig(record: Any, path: str) -> Any:
    """The value at a path such as `taxon.name`. None where the record has another shape."""
    for key in path.split("."):
        record = record.get(key) if isinstance(record, dict) else None
    return record


def dig_list(record: Any, path: str) -> list[Any]:
    found = dig(record, path)
    return found if isinstance(found, list) else []


def table_of(name: str, rows: Iterable[Mapping[str, Any]], layout: Layout) -> Table:
    """Of one or more flat rows. An API's spelling is fixed, so the user's [intake] is not used."""
    content = "\n".join(map(json.dumps, rows)).encode()
    document = Document(name, lambda: io.BytesIO(content))
    return recognise_table(document, [layout], IntakeSettings())
