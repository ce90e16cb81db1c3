"""Parses numbers and coordinates as people type them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_MINUS_SIGNS = str.maketrans(dict.fromkeys("\u2212\u2010\u2011\u2012\u2013\u2014", "-"))
_GROUP_SPACES = " '\u2019"


def _number_pattern(decimal: str, groups: str) -> re.Pattern[str]:
    """Returns a pattern for numbers with this decimal mark and these thousands separators."""
    # The two-digit groups are India's: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{groups}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(rf"[+-]?(?:{grouped}|\d*)(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?")


_NUMBER = {
    ".": _number_pattern(".", "," + _GROUP_SPACES),
    ",": _number_pattern(",", "." + _GROUP_SPACES),
}
_TO_PYTHON = {
    ".": str.maketrans("", "", "," + _GROUP_SPACES),
    ",": str.maketrans(",", ".", "." + _GROUP_SPACES),
}
_DECIMALS = re.compile(r"[-0-9.]*")
_PART = r"(\d+(?:\.\d+)?)"
_ANGLE = re.compile(
    rf"([NSEW]?) ?([+-]?){_PART}"
    rf"(?:[°D: ] ?(?:{_PART}(?:[': ] ?(?:{_PART}(?:\"|'')?)?)?)?)? ?([NSEW]?)"
)
_ANGLE_MARKS = str.maketrans("º˚\u2032\u2019\u2033\u201d,", "°°''\"\".")


def parse_number(text: str, decimal_mark: str) -> float | None:
    """Returns the finite number in a text, or None. Its thousands may be separated."""
    text = unicodedata.normalize("NFKC", text).translate(_MINUS_SIGNS)
    if not _NUMBER[decimal_mark].fullmatch(text):
        return None
    try:
        number = float(text.translate(_TO_PYTHON[decimal_mark]))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def parse_all_degrees(cells: Sequence[Any], hemispheres: str) -> list[float | None]:
    """Applies `parse_degrees` to a whole column, with a shortcut for plain decimals."""
    with suppress(TypeError, ValueError):
        if _DECIMALS.fullmatch("".join(cells)):
            return [float(cell) if cell else None for cell in cells]
    return [parse_degrees(str(cell), hemispheres) for cell in cells]


def parse_degrees(text: str, hemispheres: str) -> float | None:
    """Parses a coordinate in decimal degrees, or in degrees, minutes and seconds.

    `hemispheres` is "NS" for a latitude and "EW" for a longitude. Other text gives None.
    """
    try:
        degrees = float(text.replace(",", "."))  # degrees have no thousands to separate
    except ValueError:
        return _parse_angle(text, hemispheres)
    return degrees if math.isfinite(degrees) and "_" not in text else None


def _parse_angle(text: str, hemispheres: str) -> float | None:
    """Converts a coordinate such as 41°23'N to decimal degrees, or gives None if unclear."""
    text = unicodedata.normalize("NFKC", text.translate(_ANGLE_MARKS)).translate(_MINUS_SIGNS)
    match = _ANGLE.fullmatch(" ".join(text.upper().replace("DEG", "°").split()).replace(" °", "°"))
    if match is None:
        return None
    before, sign, *given, after = match.groups()
    parts, hemisphere = [part for part in given if part], before + after
    if hemisphere not in ("", *hemispheres) or (sign == "-" and hemisphere == hemispheres[0]):
        return None
    if any("." in part for part in parts[:-1]) or any(float(part) >= 60 for part in parts[1:]):
        return None
    if len(parts) == 2 and not hemisphere and re.fullmatch(r"[-+\d. ]+", text):
        return None  # "41 23" may be minutes, or a lost decimal point
    degrees = sum(float(part) / 60.0**place for place, part in enumerate(parts))
    return -degrees if sign == "-" or hemisphere == hemispheres[1] else degrees
