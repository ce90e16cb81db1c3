"""What is known of a photo apart from what it shows."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An upright sRGB image: height x width x 3."""


class Reason(StrEnum):
    """Why a submission was rejected."""

    NO_PHOTO = "no_photo"
    ABSENT = "absent"
    WITHDRAWN = "withdrawn"
    MISSING = "missing"
    OUTSIDE_ROOT = "outside_root"
    FORBIDDEN_URL = "forbidden_url"
    UNREACHABLE = "unreachable"
    CORRUPT = "corrupt"
    UNSUPPORTED_FORMAT = "unsupported_format"
    DECODER_FAILED = "decoder_failed"
    TOO_LARGE = "too_large"
    TOO_SMALL = "too_small"
    BLURRED = "blurred"
    BADLY_EXPOSED = "badly_exposed"
    IRRELEVANT = "irrelevant"


class UnusableError(Exception):
    """One photo can't be used. It becomes a rejected row, and the night goes on."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


@dataclass(frozen=True, slots=True)
class Capture:
    """Where and when the camera says that a photo was taken."""

    latitude: float | None = None
    longitude: float | None = None
    taken_at: datetime | None = None
    """The camera's local time. It carries its offset where EXIF gives one."""


class PhotoSource(Protocol):
    """Where a photo's bytes are. It is hashable, and is pickled to a worker that reads it."""

    def stamp(self) -> str | None:
        """The address, size and time of change, found without reading. None if it is missing.

        A file whose stamp the store knows is not read again.
        """

    def read(self, max_bytes: int) -> bytes:
        """The whole file.

        Raises `UnusableError` for a fault of this photo, and `OSError` where the storage is down.
        """
