"""Reads a photo's tags from its EXIF, XMP, IPTC and PNG text, under the names that EXIF uses."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from defusedxml import ElementTree
from PIL import ExifTags, Image, IptcImagePlugin

Tags = dict[str, Any]
"""The values of tags, by their names in lower case."""

_IPTC_DATE_CREATED = (2, 55)
_EMPTY_EXIF_BYTES = 32


@dataclass
class Metadata:
    blocks: list[Tags] = field(default_factory=list)
    """The tags of each block, such as EXIF or XMP, the most trusted block first.

    A value and its qualifier, such as a latitude and its hemisphere, always come from one block.
    """
    damaged: list[str] = field(default_factory=list)
    """The names of the blocks that could not be read."""


def read_metadata(image: Image.Image) -> Metadata:
    """Reads each of an image's blocks of tags, and notes which blocks are damaged."""
    metadata = Metadata()
    for name, read in (("EXIF", _exif), ("XMP", _xmp), ("IPTC", _iptc), ("text", _png_text)):
        try:
            metadata.blocks.append(read(image))
        except Exception:  # Parsers raise all kinds of error on damaged data.
            metadata.damaged.append(name)
    return metadata


def exif_tags(exif: Image.Exif) -> Tags:
    """Returns the main tags and the GPS tags of an EXIF block, by name."""
    # Some programs put the dates in the first directory, and not in EXIF's own.
    tags = _named({**exif, **_directory(exif, ExifTags.IFD.Exif)}, ExifTags.TAGS)
    return tags | _named(_directory(exif, ExifTags.IFD.GPSInfo), ExifTags.GPSTAGS)


def _directory(exif: Image.Exif, tag: int) -> Mapping[int, Any]:
    """Returns the tags in one of EXIF's subdirectories, or none if it is damaged."""
    with suppress(Exception):  # A damaged directory must not cost the other tags.
        return exif.get_ifd(tag)
    return {}


def _named(tags: Mapping[int, Any], names: Mapping[int, str]) -> Tags:
    """Replaces the tags' numbers with their names, and drops the tags that have no name."""
    return {names[tag].lower(): value for tag, value in tags.items() if tag in names}


def _exif(image: Image.Image) -> Tags:
    """Returns an image's EXIF tags, and raises an error if the block is damaged."""
    if image.format == "TIFF":
        return exif_tags(image.getexif())
    block = image.info.get("exif") or _png_profile(image, "exif") or _png_profile(image, "APP1")
    exif = Image.Exif()
    exif.load(block)
    if not exif and len(block.rstrip(b"\0")) > _EMPTY_EXIF_BYTES:
        raise ValueError("its first directory is lost")
    return exif_tags(exif)


def _png_profile(image: Image.Image, kind: str) -> bytes:
    """Returns a block of metadata that ImageMagick or GIMP stored as text in a PNG.

    That text holds the block's name, its length, and then its bytes in hexadecimal.
    """
    return bytes.fromhex("".join(image.info.get(f"Raw profile type {kind}", "").split()[2:]))


def _xmp(image: Image.Image) -> Tags:
    """Returns an image's XMP tags. XMP that mentions no date and no GPS is not parsed."""
    packet = image.info.get("xmp") or _png_profile(image, "xmp")
    packet = packet.encode() if isinstance(packet, str) else packet
    if not re.search(rb"Date|(?i:GPS)", packet):
        return {}
    text = packet[packet.index(b"<") : packet.rindex(b">") + 1]  # Some programs pad the packet.
    root = ElementTree.fromstring(text.decode(errors="replace"))
    return {
        name.rpartition("}")[2].lower(): value
        for name, value in _properties(root)
        if value and value.strip()
    }


def _properties(root: Any) -> Iterator[tuple[str, str | None]]:
    """Yields the name and value of each XMP property of the photo itself.

    Properties that are nested deeper describe its source files, or what it shows.
    """
    for description in next(node for node in root.iter() if node.tag.endswith("}RDF")):
        yield from description.attrib.items()
        yield from ((child.tag, child.text) for child in description)


def _iptc(image: Image.Image) -> Tags:
    """Returns the only IPTC tag that is used: the date on which the photo was created."""
    created = (IptcImagePlugin.getiptcinfo(image) or {}).get(_IPTC_DATE_CREATED)  # type: ignore[arg-type]
    return {"datecreated": created} if created else {}


def _png_text(image: Image.Image) -> Tags:
    """Returns a PNG's text tags, such as `Creation Time` and ImageMagick's `exif:GPSLatitude`."""
    if image.format != "PNG":
        return {}
    return {
        str(key).lower().removeprefix("exif:"): value
        for key, value in image.info.items()
        if isinstance(value, str)
    }
