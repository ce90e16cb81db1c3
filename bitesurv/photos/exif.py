"""Works out where and when a photo was taken from its tags.

If a tag is filled in but can't be used, the result says why.
"""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from typing import Any

from bitesurv.photos.tags import Metadata, Tags

# These tags say when a photo was taken, the best first. Each maps to its UTC offset's tag.
_TAKEN = {
    "datetimeoriginal": "offsettimeoriginal",
    "datecreated": "",
    "datetimedigitized": "offsettimedigitized",
    "createdate": "",
    "creation time": "",
}
# These dates are not trusted: a GPS receiver repeats its last fix for days, and an editor writes
# the time of saving.
_NOT_TAKEN = {
    "gpsdatestamp": "the last GPS fix",
    "gpsdatetime": "the last GPS fix",
    "datetime": "the file's last change",
    "modifydate": "the file's last change",
    "createdate": "the making of the file",
}
_YEAR_FIRST = re.compile(r"^(\d{4})[-:/.](\d\d)[-:/.](\d\d)(?!\d)")
_CLOCK = re.compile(r"(?<=[ T])\d\d?:\d\d(?::\d\d)?(?![:\d])(?: ?[AP]M)?", re.IGNORECASE)
_COORDINATE = re.compile(r"([-+\d./,°'\" ]+?) ?([a-z]*)", re.IGNORECASE)
_AXES = {"latitude": (90, "north", "south"), "longitude": (180, "east", "west")}


@dataclass(frozen=True, slots=True)
class Capture:
    """Where and when the camera says that a photo was taken."""

    latitude: float | None = None
    longitude: float | None = None
    taken_at: datetime | None = None
    """The camera's local time. It carries its offset where the file gives one."""
    uncertainty_m: float | None = None
    place_problem: str | None = None
    """Why a place that the file holds is not used."""
    date_problem: str | None = None
    """Why a date that the file holds is not used."""


class _UnclearError(Exception):
    """A tag is filled in, and gives no value that can be trusted."""


def read_capture(metadata: Metadata) -> Capture:
    """Returns the place and time that a photo's tags give, or the reasons why they give none."""
    place, place_problem = _place(metadata.blocks)
    taken_at, date_problem = _taken_at(metadata.blocks)
    if metadata.damaged:
        damage = f"the photo's {' and '.join(metadata.damaged)} can't be read"
        place_problem = None if place else place_problem or damage
        date_problem = None if taken_at else date_problem or damage
    latitude, longitude, uncertainty_m = place or (None, None, None)
    return Capture(latitude, longitude, taken_at, uncertainty_m, place_problem, date_problem)


def is_null_island(latitude: float | None, longitude: float | None) -> bool:
    """Says whether a position is (0, 0), which cameras and apps write when they have no fix."""
    return latitude == longitude == 0


def _place(blocks: list[Tags]) -> tuple[tuple[float, float, float | None] | None, str | None]:
    """Returns the first usable position with its error in metres, or else what is wrong with it."""
    problem = None
    for tags in blocks:
        try:
            if position := _position(tags):
                return (*position, _stated_error(tags)), None
        except _UnclearError as error:
            problem = problem or f"the photo's GPS {error}"
    return None, problem


def _position(tags: Tags) -> tuple[float, float] | None:
    """Returns the latitude and longitude in one block of tags, or None if it has no GPS fix."""
    written = {axis: _coordinate(tags, axis) for axis in _AXES}
    if not any(any(parts) for parts, _ in written.values()):  # The camera had no fix.
        return None
    # Signed degrees need no hemisphere. Both coordinates count as signed if either has a minus, or
    # if both are written as decimal text.
    is_signed = any(part < 0 for parts, _ in written.values() for part in parts) or all(
        re.fullmatch(r"\+?\d+\.\d+", _text(tags.get(f"gps{axis}"))) for axis in _AXES
    )
    latitude, longitude = (_degrees(axis, *written[axis], is_signed) for axis in _AXES)
    return latitude, longitude


def _coordinate(tags: Tags, axis: str) -> tuple[list[float], str]:
    """Returns a coordinate's degrees, minutes and seconds (as far as given) and its hemisphere."""
    value, hemisphere = tags.get(f"gps{axis}", ()), _text(tags.get(f"gps{axis}ref"))
    try:
        if isinstance(value, str | bytes):  # XMP writes text such as 41,30.12N.
            if not (text := _text(value)):
                return [], hemisphere
            if not (match := _COORDINATE.fullmatch(text)):
                raise ValueError(text)
            value = tuple(re.findall(r"[-+\d./]+", match[1]))
            hemisphere = match[2] or hemisphere
        parts = list(map(_number, value if isinstance(value, tuple) else [value]))
    except (TypeError, ValueError, ZeroDivisionError):
        raise _UnclearError(f"{axis} is no number") from None
    if all(map(math.isnan, parts)):
        return [], hemisphere
    return [0 if math.isnan(part) else part for part in parts], hemisphere.lower()


def _number(value: Any) -> float:
    """Converts an EXIF number or fraction to a float. 0/0 marks an unused part, and gives NaN."""
    if isinstance(value, str):
        above, _, below = value.partition("/")
    else:
        above, below = getattr(value, "numerator", value), getattr(value, "denominator", "1")
    fraction = float(above), float(1 if below == "" else below)
    return math.nan if fraction == (0, 0) else fraction[0] / fraction[1]


def _degrees(axis: str, parts: list[float], hemisphere: str, is_signed: bool) -> float:
    """Converts degrees, minutes and seconds to signed degrees, and refuses an unclear value."""
    limit, positive, negative = _AXES[axis]
    if not parts:
        raise _UnclearError(f"position has no {axis}")
    degrees = sum(abs(part) / 60**place for place, part in enumerate(parts[:3]))
    if degrees > limit or len(parts) > 3 or any(abs(part) > 60 for part in parts[1:]):
        raise _UnclearError(f"{axis} is out of range")
    has_minus = min(parts) < 0
    # -98° 18' is -98.3 to some programs, and -97.7 to others.
    if has_minus and (max(parts) > 0 or hemisphere in (positive, positive[0])):
        raise _UnclearError(f"{axis} has signs that disagree")
    if has_minus or hemisphere in (negative, negative[0]):
        return -degrees
    if hemisphere in (positive, positive[0]) or (is_signed and not hemisphere):
        return degrees
    raise _UnclearError(f"{axis} doesn't say {positive} or {negative}")


def _stated_error(tags: Tags) -> float | None:
    """Returns the GPS error in metres, if the camera recorded a usable one."""
    with suppress(TypeError, ValueError, ZeroDivisionError):
        if 0 < (metres := _number(tags.get("gpshpositioningerror"))) < math.inf:
            return metres
    return None


def _taken_at(blocks: list[Tags]) -> tuple[datetime | None, str | None]:
    """Returns the time from the best tag that has one, or else why the photo's dates are no use."""
    problem = None
    for name, offset in _TAKEN.items():
        for tags in blocks:
            # `metadatadate` shows that an editor wrote the file, and an editor sets `createdate` to
            # when it made the file.
            if name == "createdate" and "metadatadate" in tags:
                continue
            if text := _date_text(tags, name):
                try:
                    return _with_offset(_parse_moment(text), _text(tags.get(offset))), None
                except _UnclearError as error:
                    problem = problem or f"the photo's date {text[:40]!r} {error}"
    others = (
        f"the photo's only date, {text[:40]!r}, is that of {event}"
        for name, event in _NOT_TAKEN.items()
        for tags in blocks
        if (text := _date_text(tags, name))
    )
    return None, problem or next(others, None)


def _date_text(tags: Tags, name: str) -> str:
    """Returns a date tag's text, or "" if it is missing or holds only zeros and blanks."""
    text = _text(tags.get(name))
    return text if text.strip("0:-/ TZ+") else ""


def _parse_moment(text: str) -> datetime:
    """Parses a date tag's text, and refuses one that does not name exactly one day."""
    text, is_year_first = _YEAR_FIRST.subn(r"\1-\2-\3", text[:100])
    with suppress(ValueError):
        if is_year_first:
            return datetime.fromisoformat(text)
    from bitesurv.tabular.dates import parse_when  # Few workers ever need this import.

    # The day is enough where the time is odd, such as Android's 24:05:00.
    for spelling in (text, text[:10] if is_year_first else _CLOCK.sub("", text)):
        readings = {parse_when(spelling, day_first) for day_first in (True, False)}
        # With two digits for the year, 24/07/15 may be of 2024 or of 2015.
        match [w for w in readings if w and w.first == w.last and str(w.first.year) in text]:
            case [when]:
                return when.instant or datetime.combine(when.first, time())
            case [_, _]:
                raise _UnclearError("may have its day or its month first")
    raise _UnclearError("can't be read as one day")


def _with_offset(moment: datetime, offset: str) -> datetime:
    """Adds the camera's UTC offset to a time that has none, if the offset can be read."""
    # Midnight stands for a day without a time, which no change of zone may move.
    with suppress(ValueError):
        if moment.tzinfo is None and moment.time() != time():
            return moment.replace(tzinfo=datetime.strptime(offset, "%z").tzinfo)
    return moment


def _text(value: object) -> str:
    """Returns a tag's value as text, without the padding that cameras add."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return "" if value is None else str(value).strip("\0 \n\t").partition("\0")[0]
