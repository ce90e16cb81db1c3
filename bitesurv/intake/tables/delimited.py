"""CSV and TSV."""

import codecs
import csv
import io
from collections.abc import Iterator
from functools import partial
from typing import IO

from bitesurv.errors import InputError
from bitesurv.intake.storage.documents import Document
from bitesurv.intake.tables.grid import Grid, Rows, Wanted, row_too_long
from bitesurv.settings.intake import IntakeSettings

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

csv.field_size_limit(2**31 - 1)  # `max_row_length` applies instead


def delimited_grids(document: Document, settings: IntakeSettings) -> list[Grid]:
    return [
        Grid(f"text separated by {word}", partial(_rows, document, separator, settings), separator)
        for separator, word in _SEPARATORS.items()
    ]


def _rows(document: Document, separator: str, settings: IntakeSettings, wanted: Wanted) -> Rows:
    quote = '"' if wanted.quoted_tabs or separator != "\t" else None
    # The header is looked for with every separator, and the wrong ones make quotes look broken.
    return delimited_rows(document, separator, quote, settings, strict=wanted.positions is not None)


def delimited_rows(
    document: Document, separator: str, quote: str | None, settings: IntakeSettings, *, strict: bool
) -> Rows:
    """Rows are numbered as a spreadsheet would show them."""
    row, length = 1, 0

    def lines(text: IO[str]) -> Iterator[str]:
        nonlocal length
        while line := text.readline(settings.max_row_length + 1):
            length += len(line)
            if length > settings.max_row_length:
                raise row_too_long(document.name, row, settings)
            yield line

    is_utf8 = codecs.lookup(settings.encoding).name == "utf-8"
    with document.open() as file:
        text = io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else settings.encoding, newline="")
        try:
            for cells in csv.reader(
                lines(text),
                delimiter=separator,
                quotechar=quote,
                quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
                skipinitialspace=True,
                strict=strict,
            ):
                yield row, cells
                row, length = row + 1, 0
        except UnicodeError as error:
            raise InputError(
                f"{document.name} is not {settings.encoding.upper()} text. Save it as "
                '"CSV UTF-8", or name its `encoding` under [intake]: "cp1252" for Excel\'s '
                'plain CSV or Latin-1, "utf-16" for its Unicode text.'
            ) from error
        except csv.Error as error:
            raise InputError(
                f"{document.name}, row {row}: a quotation mark is not closed, "
                f"or text follows the closing one ({error})."
            ) from error
