"""How tables, folders and exports are read."""

import io
from typing import Literal

from pydantic import Field, field_validator

from bitesurv.settings.section import Section


class IntakeSettings(Section):
    columns: dict[str, str] = Field(default_factory=dict)
    """Your header for one of our columns, such as `latitude = "Breite"`. For every table."""

    encoding: str = "utf-8"
    """Of CSV and TSV files. Excel's plain "CSV" is `cp1252` in western Europe and the Americas."""

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read 01/02/2024. Needed only where no date in the column settles it."""

    decimal_mark: Literal[".", ","] | None = None
    """How to read 1,234. Needed only where no number in the column settles it."""

    sheet: str | None = None
    """The sheet to read. Needed only where several sheets of a workbook have the columns."""

    max_table_bytes: int = Field(default=8_000_000_000, gt=0)
    """Unpacked. A GBIF record takes about 1,500 bytes, so this holds `max_rows` of them."""

    max_rows: int = Field(default=5_000_000, gt=0)
    """In one table or archive. A million submissions take about 1 GB of memory."""

    max_row_length: int = Field(default=1_000_000, gt=0)
    """In characters. Real rows have a few thousand."""

    max_expansion: float = Field(default=200, ge=1)
    """How many times its size an archive may unpack to, past 50 MB. Tables reach about 30."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=name)
        except LookupError:
            raise ValueError(f"there is no text encoding called {name!r}") from None
        return name
