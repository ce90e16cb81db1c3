"""Place and time from EXIF. A damaged tag costs only its own value."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from bitesurv.records.photo import Capture

_DAMAGED_TAG = (AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError)


def read_capture(exif: Image.Exif) -> Capture:
    latitude, longitude = _position(exif) or (None, None)
    return Capture(latitude, longitude, _taken_at(exif))


def _position(exif: Image.Exif) -> tuple[float, float] | None:
    with suppress(*_DAMAGED_TAG):
        gps = exif.get_ifd(IFD.GPSInfo)
        latitude = _degrees(gps[GPS.GPSLatitude], gps[GPS.GPSLatitudeRef], "NS")
        longitude = _degrees(gps[GPS.GPSLongitude], gps[GPS.GPSLongitudeRef], "EW")
        # A camera without a fix writes zeros, or NaN, which fails these comparisons.
        if abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude):
            return latitude, longitude
    return None


def _degrees(parts: tuple[Any, ...], hemisphere: str, hemispheres: str) -> float:
    degrees, minutes, seconds = map(float, parts)
    sign = dict(zip(hemispheres, (1, -1), strict=True))[hemisphere.strip("\0 ").upper()]
    return sign * (degrees + minutes / 60 + seconds / 3600)


def _taken_at(exif: Image.Exif) -> datetime | None:
    taken_at = None
    with suppress(*_DAMAGED_TAG):
        tags = exif.get_ifd(IFD.Exif)
        taken_at = datetime.strptime(tags[Base.DateTimeOriginal].strip("\0 "), "%Y:%m:%d %H:%M:%S")
        offset = datetime.strptime(tags[Base.OffsetTimeOriginal].strip("\0 "), "%z")
        taken_at = taken_at.replace(tzinfo=offset.tzinfo)
    return taken_at
