"""The picture inside a screenshot's or an editor's flat bars."""

import cv2
import numpy as np

from bitesurv.records.photo import Pixels

_BLACK, _WHITE = 14, 241  # a bar's mean grey level is beyond one of these
_RIPPLE = 7  # the deviation that JPEG leaves in a bar beside an edge
_LEAST_SHARE = 0.2  # what is smaller is a subject on a plain ground, and not a picture in bars


def grey(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def without_bars(pixels: Pixels) -> Pixels:
    levels = grey(pixels)
    rows = _between_bars(levels)
    return pixels[rows, _between_bars(levels[rows].T)]


def _between_bars(lines: Pixels) -> slice:
    whole = slice(0, len(lines))
    if not _flat(lines[[0, -1]]).all():
        return whole
    picture = np.flatnonzero(~_flat(lines))
    if len(picture) < max(_LEAST_SHARE * len(lines), 8):
        return whole
    return slice(picture[0] + 1, picture[-1])  # the outermost lines are blends with the bar


def _flat(lines: Pixels) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    mean = lines.mean(axis=1, dtype=np.float32)
    extreme = (mean < _BLACK) | (mean > _WHITE)
    return np.asarray(extreme & (lines.std(axis=1, dtype=np.float32) < _RIPPLE))
