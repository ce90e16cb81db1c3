"""Defines the settings that name a programme's own tables, and say how to read each."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from bitesurv.settings.night import TableFormat
from bitesurv.settings.section import Section, SettingsPath

DatesAre = Literal["days", "week_starts", "week_ends", "months"]
Value = str | int | float


class TableSource(TableFormat):
    """In place of a path, a table's key may hold these. They win over those of [intake]."""

    file: SettingsPath
    """The table's file."""

    columns: dict[str, str] = Field(default_factory=dict)
    """Your header for one of our columns, such as `{ cases = "casos" }`."""

    fixed: dict[str, Value] = Field(default_factory=dict)
    """One value for a column that the file lacks, such as `{ disease = "dengue" }`."""

    values: dict[str, dict[str, Value]] = Field(default_factory=dict)
    """What a column's words mean, such as `{ status = { Ausente = "absent" } }`."""

    only: dict[str, Value | tuple[Value, ...]] = Field(default_factory=dict)
    """Reads only the rows with these values under these headers, such as `{ level = "week" }`."""

    ignore: tuple[str, ...] = ()
    """Headers to pass over, although they look as if they hold something that we need."""

    dates_are: DatesAre | None = None
    """What each date stands for. Needed only where the header and the dates don't settle it."""


def _form_of(value: Any) -> str:
    """Tells a table's two forms apart, so that a mistake is explained for its own form alone."""
    return "options" if isinstance(value, dict | TableSource) else "path"


TableFile = Annotated[
    Annotated[SettingsPath | Literal[False] | None, Tag("path")]
    | Annotated[TableSource, Tag("options")],
    Discriminator(_form_of),
]


class TableSettings(Section):
    """The optional tables. The store keeps one that is not named, and `false` removes it."""

    taxa: TableFile = None
    """Further taxa, or changes to the bundled ones."""

    diseases: TableFile = None
    """Which taxon carries which disease, in place of the bundled table."""

    temperatures: TableFile = None
    """Mean air temperature by region and date."""

    cases: TableFile = None
    """Past cases by region, date and disease."""

    populations: TableFile = None
    """Inhabitants by region."""

    pathogens: TableFile = None
    """Where each pathogen circulates."""

    ranges: TableFile = None
    """Where each taxon is already known."""

    traps: TableFile = None
    """Trap catches and the results of their pools."""

    effort: TableFile = None
    """A platform's own measure of sampling effort, which scores and abundance then go by."""

    def source(self, name: str) -> TableSource | None:
        """Returns the named table's file and how to read it, or None if no file is given."""
        given = getattr(self, name)
        return TableSource(file=given) if isinstance(given, Path) else given or None

    @property
    def files(self) -> dict[str, Path | Literal[False] | None]:
        """Each table's path, or False if it is to be removed, or None if it is to be kept."""
        return {name: getattr(given, "file", given) for name, given in self}
