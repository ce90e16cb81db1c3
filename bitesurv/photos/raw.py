"""Recognises cameras' RAW files, so that they are not mistaken for ordinary photos.

Most are TIFFs whose first image, which Pillow would open, is only a thumbnail.
"""

import io
from contextlib import suppress

from PIL import Image
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

_TIFF = (b"II*\0", b"MM\0*")
_SENSOR_DATA = (32803, 34892)  # These stand for a colour filter array, and for DNG's linear form.
_REDUCED = 0x1


def raw_exif(content: bytes) -> Image.Exif | None:
    """Returns the EXIF of a RAW file, or None if the file is not one."""
    if content.startswith(_TIFF):
        with suppress(Exception):  # The decoder will report a damaged header.
            exif = Image.Exif()
            exif.load(content)
            return exif if _is_raw(content, exif) else None
    return None


def _is_raw(content: bytes, first: Image.Exif) -> bool:
    """Says whether a TIFF is a RAW file or starts with a thumbnail, judging by its tags."""
    return (
        content[8:10] == b"CR"  # This marks Canon's CR2.
        or Base.DNGVersion in first
        or (Base.ImageWidth not in first and Base.Make in first)
        or first.get(Base.PhotometricInterpretation) in _SENSOR_DATA
        or bool(first.get(Base.NewSubfileType, 0) & _REDUCED)
        or _widest_sub_image(content, first) > first[Base.ImageWidth]
    )


def _widest_sub_image(content: bytes, first: Image.Exif) -> int:
    """Returns the width of the widest sub-image that a TIFF's first image points to, or 0."""
    offsets = first.get(Base.SubIFDs, ())
    file, widths = io.BytesIO(content), [0]
    for offset in offsets[:8] if isinstance(offsets, tuple) else [offsets]:
        directory = ImageFileDirectory_v2(content[:8])
        file.seek(offset)
        directory.load(file)
        widths.append(directory.get(Base.ImageWidth, 0))
    return max(widths)
