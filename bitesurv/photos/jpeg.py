"""Reads a JPEG's markers, to tell whether it holds all its pixels, or to decode only its top.

The decoder can't be relied on for the first. It refuses a whole photo that lacks its end marker,
and makes up the rest of a truncated one that has a marker or zeros after the cut.
"""

import hashlib
import io
import re
from collections.abc import Iterator

from PIL import Image

_END = b"\xff\xd9"
_SCAN = 0xDA
_FRAMES = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_PROGRESSIVE = (0xC2, 0xCA)
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_REAL_ZEROS = 16
_GREY = (128, (128, 128, 128))  # A decoder fills in this colour where it has no data.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # Restart markers are part of a scan.
_NOISE = hashlib.shake_128().digest(256).replace(b"\xff", b"")


def may_be_padded(image: Image.Image, content: bytes) -> bool:
    """Says whether a JPEG that decoded without an error shows signs of having been cut short."""
    corner = image.getpixel((image.width - 1, image.height - 1))
    return corner in _GREY or content.endswith(bytes(_REAL_ZEROS))


def with_clean_end(content: bytes) -> bytes | None:
    """Returns the JPEG up to its last scan, with an end marker, or None if pixels are missing."""
    if (scans := _through_last_scan(content)) is None:
        return None
    # The pixels are all there if noise after them changes nothing, since the decoder stops early.
    # A decoder that waits for its next restart marker skips all else, so the noise has one too.
    restarts = len(_RESTART.findall(scans, scans.rindex(bytes([0xFF, _SCAN]))))
    filler = _NOISE + bytes([0xFF, 0xD0 + restarts % 8]) + _NOISE
    is_whole = _pixel_digest(scans + _END) == _pixel_digest(scans + filler + _END)
    return scans + _END if is_whole else None


def top_rows(content: bytes, rows: int) -> bytes:
    """Returns the JPEG with a lower height in its header, so that a decoder skips the rest."""
    for kind, start, _ in _segments(content):
        if kind in _FRAMES:
            return b"".join([content[: start + 1], rows.to_bytes(2), content[start + 3 :]])
    return content


def _segments(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Yields each whole segment's kind, and where its contents start and end."""
    end = 2
    while (marker := _MARKER.search(content, end)) and marker[0] != _END:
        start = marker.end()
        end = start + max(2, int.from_bytes(content[start : start + 2]))
        if end > len(content):
            return
        yield marker[0][1], start + 2, end


def _through_last_scan(content: bytes) -> bytes | None:
    """Returns the JPEG's bytes up to the end of its last scan, or None if a scan is missing.

    The last scan is the one that completes every coefficient of every colour.
    """
    awaited: set[tuple[int, int]] = set()
    is_progressive = False
    for kind, start, end in _segments(content):
        segment = content[start:end]
        if kind in _FRAMES:
            awaited = {(colour, index) for colour in segment[6::3] for index in range(64)}
            is_progressive = kind in _PROGRESSIVE
        elif kind == _SCAN:
            first, last, bits = segment[-3:] if is_progressive else (0, 63, 0)
            if not bits & 0x0F:
                colours = segment[1:-3:2]
                awaited -= {(c, index) for c in colours for index in range(first, last + 1)}
            if not awaited:
                following = _MARKER.search(content, end)
                scans = content[: following.start()] if following else _without_padding(content)
                return scans.rstrip(b"\xff")
    return None


def _without_padding(content: bytes) -> bytes:
    """Cuts off the zeros that a stopped download leaves, which would decode as pixels.

    A few are kept, since they may be real data.
    """
    return content[: len(content.rstrip(b"\0")) + _REAL_ZEROS]


def _pixel_digest(content: bytes) -> bytes:
    """Decodes a JPEG and returns a checksum of its pixels."""
    with Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
        # A progressive JPEG's last scans show only at full size.
        if not image.info.get("progressive"):
            image.draft(None, (1, 1))
        return hashlib.sha256(image.tobytes()).digest()
