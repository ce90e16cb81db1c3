"""Defines the settings for how a night reads, fetches, checks, classifies and stores photos."""

import io
import re
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from bitesurv.settings.section import Section, SettingsPath, beside_settings_file

_BUNDLED = Path(__file__).parent.parent / "models" / "bundled"

URL_LOGIN = re.compile(r'(?<=://)[^/@"]*@')
"""The `user:password@` of an address."""

WeekNumbers = Literal["iso", "mmwr"]


class TableFormat(Section):
    """How a table is written. [intake] says it for all tables, and one table may differ."""

    encoding: str = "utf-8"
    """The encoding of CSV and TSV files.

    Excel's plain "CSV" is `cp1252` in western Europe and the Americas.
    """

    date_order: Literal["day_first", "month_first"] | None = None
    """How to read 01/02/2024. Needed only where no date in the column settles it."""

    week_numbers: WeekNumbers | None = None
    """How to read 2025-W33 if its header doesn't say. Unset, it is ISO unless `period` is MMWR."""

    decimal_mark: Literal[".", ","] | None = None
    """How to read 1,234. Needed only where no number in the column settles it."""

    sheet: str | None = None
    """The sheet to read, or the file in a zipped table. Needed only where there are several."""

    @field_validator("encoding")
    @classmethod
    def _require_known_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding=name)
        except LookupError:
            raise ValueError(f"there is no text encoding called {name!r}") from None
        return name


class IntakeSettings(TableFormat):
    columns: dict[str, str | tuple[str, ...]] = Field(default_factory=dict)
    """Your header for a column, such as `latitude = "Breite"`. It holds for every table. If your
    sheets differ, give a list, and the first that a sheet has is used."""

    require_photos: bool = True
    """Refuses a table if none of its photos can be found. `false` loads just its labels."""

    max_table_bytes: int = Field(default=8_000_000_000, gt=0)
    """The largest table, unpacked.

    The default fits `max_rows` GBIF rows of about 1,500 bytes.
    """

    max_rows: int = Field(default=5_000_000, gt=0)
    """The most rows in one table or archive. A million take about 1 GB of memory."""

    max_row_length: int = Field(default=1_000_000, gt=0)
    """The longest row, in characters. Real rows have a few thousand."""

    max_expansion: float = Field(default=200, ge=1)
    """How many times its size an archive may unpack to, past 50 MB. Tables reach about 30."""


class DownloadSettings(Section):
    enabled: bool = True
    """Without downloads, a URL's row is `unreachable`, and its expert label still counts."""

    allowed_hosts: tuple[str, ...] = ()
    """Hosts, as `name` or `name:port`, to fetch from although their address is not public."""

    mirrors: dict[str, str] = Field(default_factory=dict)
    """A URL that starts with a key is fetched with that start replaced by the value."""

    connections_per_host: int = Field(default=4, gt=0)
    """The most connections to one host, across all workers. A browser opens six."""

    requests_per_second: float = Field(default=20, gt=0)
    """The most requests a second to one host, across all workers."""

    max_bytes_per_hour: int = Field(default=4_000_000_000, gt=0)
    """The most bytes an hour from one host, over all runs on the store. iNaturalist may block for
    good above 5 GB."""

    max_bytes_per_day: int = Field(default=20_000_000_000, gt=0)
    """The same for 24 hours. iNaturalist may block for good above 24 GB."""

    unmetered_hosts: tuple[str, ...] = ()
    """Hosts of your own, as `name` or `name:port`, to which those two budgets don't apply."""

    max_403s: int = Field(default=10, gt=1)
    """After this many 403s in a row, a host is left until the next night."""

    inaturalist_size: Literal["medium", "large", "original"] = "medium"
    """The size of photo to fetch in place of iNaturalist's `original`.

    Medium has 500 pixels, about as many as a working copy.
    """

    connect_timeout_s: float = Field(default=10, gt=0)
    """The time allowed for finding a host and connecting to it."""

    timeout_s: float = Field(default=120, gt=0)
    """The time allowed for one photo, so that none holds up the night: 15 MB at 1 Mbit/s."""

    max_bytes: int = Field(default=100_000_000, gt=0)
    """The largest photo file. A 200-megapixel phone JPEG has up to about 80 MB."""

    max_redirects: int = Field(default=5, ge=0)
    """The most redirects to follow. Platforms use one or two, to https and to their storage."""

    attempts: int = Field(default=3, gt=0)
    """How often one URL is tried in one night."""

    backoff_s: float = Field(default=1, ge=0)
    """The pause before a second attempt, which doubles after it. `Retry-After` lengthens it."""

    max_wait_s: float = Field(default=120, ge=0)
    """A host that asks for a longer pause is left until the next night."""

    retry_days: int = Field(default=30, ge=0)
    """How long later nights retry an unreachable photo, even if their input no longer names it."""

    remember_refusals_days: int = Field(default=7, ge=0)
    """How long a 404 or another lasting refusal is believed without asking again."""

    @field_validator("mirrors")
    @classmethod
    def _refuse_logins(cls, mirrors: dict[str, str]) -> dict[str, str]:
        if any(map(URL_LOGIN.search, [*mirrors, *mirrors.values()])):
            raise ValueError("an address must hold no login, since settings are stored and shown")
        return mirrors


class PhotoSettings(Section):
    max_bytes: int = Field(default=150_000_000, gt=0)
    """The largest photo file. A 200-megapixel phone JPEG has up to about 80 MB."""

    max_pixels: int = Field(default=260_000_000, gt=0)
    """The largest JPEG, which is decoded at reduced scale. Phones reach 200 megapixels."""

    max_full_decode_pixels: int = Field(default=210_000_000, gt=0)
    """The largest photo in a format that can only be decoded whole, at 4 bytes a pixel."""

    min_side: int = Field(default=48, gt=0)
    """The shortest side allowed, in pixels. Crops around an insect are small, but recognisable."""

    min_detail: float = Field(default=1.8, ge=0)
    """The least fine structure allowed. One real bite photo in a hundred has less."""

    min_sharpness: float = Field(default=2.6, ge=0)
    """The least sharpness allowed. A Gaussian blur of 1.5% of the photo's side falls below it."""

    min_highlights: float = Field(default=32, ge=0, le=255)
    """A photo is too dark when 99% of its pixels are below this grey level."""

    max_shadows: float = Field(default=215, ge=0, le=255)
    """A photo is washed out when 99.9% of its pixels are above this grey level."""


def _name_or_folder(value: str, info: ValidationInfo) -> str:
    """Keeps a bundled model's name as it is, and turns anything else into an absolute path."""
    if re.fullmatch(r"\w+", value) and (_BUNDLED / value).is_dir():
        return value
    return str(beside_settings_file(Path(value), info))


ModelChoice = Annotated[str, AfterValidator(_name_or_folder)]
"""A bundled model's name, or a model folder."""


class ModelSettings(Section):
    gate: ModelChoice = "gate"
    """Tells insects, skin and irrelevant photos apart."""

    insect: ModelChoice = "insects"
    """Names the insect. `mosqnet_sa` is bundled too."""

    skin: ModelChoice = "bites"
    """Names the bite. `deepbitenet` is bundled too."""

    skin_conditions: ModelChoice | None = None
    """Set to `skin_conditions` to fill that table. It fetches 220 MB once, and enters no score."""

    full_ensemble: bool = False
    """Sends every photo through the last, costliest stage. It fetches SigLIP 2, 1.5 GB, once."""

    int8: bool = True
    """Runs DINOv2 and SigLIP 2 on 8-bit integers on a CPU.

    That is a third faster, and moves a probability by up to about 0.1.
    """

    irrelevant_from: float = Field(default=0.5, gt=0)
    """A photo is rejected if the gate gives it this probability of being irrelevant, or more.

    Above 1, none is.
    """

    find_insects: bool = True
    """Runs the detector, which finds an insect in a whole frame, and judges the close-up."""


class NightSettings(Section):
    max_photos_without_ray: int = Field(default=200, ge=0)
    """A night of up to this many new photos uses plain processes, since Ray is slow to start."""

    batch_size: int = Field(default=64, gt=0)
    """The most photos that a worker gets in one task."""

    decode_timeout_s: float = Field(default=120, gt=0)
    """A photo that takes longer is rejected. A 200-megapixel HEIC takes under a minute."""

    commit_every_s: float = Field(default=20, ge=0)
    """How often a night saves its work, and so the most that a killed night has to do again."""


class StoreSettings(Section):
    key_file: SettingsPath | None = None
    """Where the key behind reporters' pseudonyms is kept, if not in the store."""

    keep_rejected_days: int = Field(default=90, ge=0)
    """How long a rejected photo's working copy and close-ups stay for review."""

    def kept_since(self, now: datetime) -> datetime:
        """Returns the time before which a rejected photo's working copy has expired."""
        return now - timedelta(days=self.keep_rejected_days)
