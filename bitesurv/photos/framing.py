"""The picture inside a screenshot's or an editor's flat bars."""

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""An upright sRGB image: height x width x 3."""

_BLACK, _WHITE = 14, 241  # a bar's mean grey level is beyond one of these
_RIPPLE = 7  # the deviation that JPEG leaves in a bar beside an edge
_LEAST_SHARE = 0.2  # what is smaller is a subject on a plain ground, and not a picture in bars


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def without_bars(pixels: Pixels, *, straight_only: bool = False) -> Pixels:
    """Also cuts the plain margin around a subject, unless `straight_only`.

    Where such a margin ends shifts with every edit, so copies are compared with it left on.
    """
    return pixels[picture_window(pixels, straight_only=straight_only)]


def picture_window(pixels: Pixels, *, straight_only: bool = False) -> tuple[slice, slice]:
    """The rows and columns between the bars."""
    levels = grey(pixels)
    rows = _between_bars(levels, straight_only)
    return rows, _between_bars(levels[rows].T, straight_only)


def _between_bars(lines: Pixels, straight_only: bool) -> slice:
    whole = slice(0, len(lines))
    if not _flat(lines[[0, -1]]).all():
        return whole
    picture = np.flatnonzero(~_flat(lines))
    if len(picture) < max(_LEAST_SHARE * len(lines), 8):
        return whole
    steps = np.abs(lines[picture[[4, -5]]].astype(int) - lines[[0, -1]])
    if straight_only and (steps > _RIPPLE).mean(axis=1).max() < 0.5:
        return whole
    return slice(picture[0] + 1, picture[-1])  # the outermost lines are blends with the bar


def _flat(lines: Pixels) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    mean = lines.mean(axis=1, dtype=np.float32)
    extreme = (mean < _BLACK) | (mean > _WHITE)
    return np.asarray(extreme & (lines.std(axis=1, dtype=np.float32) < _RIPPLE))
