"""Finds the picture between a screenshot's or an editor's plain bars, and says where parts of a
photo lie."""

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An upright sRGB image: height x width x 3."""

Edges = tuple[float, ...]
"""A rectangle's left, top, right and bottom, as shares of a picture's width and height."""

_BLACK, _WHITE = 14, 241  # A bar's mean grey level is below the first or above the second.
_RIPPLE = 7  # JPEG compression makes a bar's grey level deviate this much beside an edge.
_LEAST_SHARE = 0.2  # Anything smaller is a subject on a plain background, not a picture in bars.


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def without_bars(pixels: Pixels, *, straight_only: bool = False) -> Pixels:
    """Returns the picture between the bars, as a slice of the photo.

    Unless `straight_only` is set, the plain margin around a subject is cut off too. Where such a
    margin ends shifts with every edit, so copies are compared with it left on.
    """
    return pixels[picture_window(pixels, straight_only=straight_only)]


def picture_window(pixels: Pixels, *, straight_only: bool = False) -> tuple[slice, slice]:
    """Returns the rows and the columns that lie between the bars."""
    levels = grey(pixels)
    rows = _between_bars(levels, straight_only)
    return rows, _between_bars(levels[rows].T, straight_only)


def edges_of(part: Pixels, whole: Pixels) -> Edges:
    """Returns where a slice lies in the contiguous pixels that it was taken from."""
    top, left = np.unravel_index(part.ctypes.data - whole.ctypes.data, whole.shape)[:2]
    corners = np.array([(left, top), (left + part.shape[1], top + len(part))])
    return tuple((corners / whole.shape[1::-1]).ravel().tolist())


def within(box: Edges, part: Edges) -> Edges:
    """Converts a box from shares of a photo to shares of one of its parts."""
    start, end = np.reshape(part, (2, 2))
    return tuple(((np.reshape(box, (2, 2)) - start) / (end - start)).ravel().tolist())


def in_photo(box: Edges, part: Edges) -> Edges:
    """Converts a box from shares of a part to shares of the whole photo."""
    start, end = np.reshape(part, (2, 2))
    return tuple((start + np.reshape(box, (2, 2)) * (end - start)).ravel().tolist())


def _between_bars(lines: Pixels, straight_only: bool) -> slice:
    """Returns the range of lines (rows or columns) between the bars, or all if there are none."""
    whole = slice(0, len(lines))
    if not _are_bar_lines(lines[[0, -1]]).all():
        return whole
    picture = np.flatnonzero(~_are_bar_lines(lines))
    if len(picture) < max(_LEAST_SHARE * len(lines), 8):
        return whole
    steps = np.abs(lines[picture[[4, -5]]].astype(int) - lines[[0, -1]])
    if straight_only and (steps > _RIPPLE).mean(axis=1).max() < 0.5:
        return whole
    return slice(picture[0] + 1, picture[-1])  # The outermost lines blend with the bar.


def _are_bar_lines(lines: Pixels) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """Says of each line of pixels whether it is plain black or plain white, as in a bar."""
    mean = lines.mean(axis=1, dtype=np.float32)
    extreme = (mean < _BLACK) | (mean > _WHITE)
    return np.asarray(extreme & (lines.std(axis=1, dtype=np.float32) < _RIPPLE))
