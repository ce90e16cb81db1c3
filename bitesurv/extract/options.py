"""Defines the options of an extract: its format, how much it gives away, and how an archive
describes itself."""

from dataclasses import dataclass
from enum import StrEnum

from bitesurv.platforms import PLATFORMS


class ExtractFormat(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    GPKG = "gpkg"
    DWCA = "dwca"


class Licence(StrEnum):
    """The licences that GBIF accepts, the most open first."""

    CC0 = "CC0-1.0"
    CC_BY = "CC-BY-4.0"
    CC_BY_NC = "CC-BY-NC-4.0"


Publisher = StrEnum(  # type: ignore[misc]
    "Publisher", [platform.name for platform in PLATFORMS if not platform.is_own]
)
"""The platforms that publish their records themselves."""


@dataclass(frozen=True)
class Detail:
    """How much an extract gives away."""

    grid: float | None = 0.1
    """The side, in degrees, of the squares to whose centres places move. None keeps them exact."""
    identifying: bool = False
    """Whether to keep reporters' pseudonyms, the store's ids, file names, links and free text."""

    @property
    def generalised(self) -> str | None:
        """A sentence that says how places were made coarser, or None if they are exact."""
        return f"Coordinates are the centre of a {self.grid:g} degree square" if self.grid else None

    @property
    def withheld(self) -> str | None:
        """A phrase that says what is left out about people, or None if nothing is."""
        return None if self.identifying else "Reporters, their photos and links to their reports"

    def __str__(self) -> str:
        people = f"{self.withheld} are withheld" if self.withheld else "Nothing is withheld"
        return f"{self.generalised or 'Coordinates are exact'}. {people}."


@dataclass(frozen=True)
class Dataset:
    """What a Darwin Core Archive says of itself, and whose records it holds."""

    title: str = "Confirmed records of mosquitoes and ticks"
    publisher: str | None = None
    contact: str | None = None
    licence: Licence = Licence.CC_BY_NC
    included: tuple[Publisher, ...] = ()
