"""Checks whether two aligned photos differ in one spot, as two insects on one background do."""

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
Mask = NDArray[np.bool_]

# These are grey levels. A spot must stand out more where the rest of the pair differs too.
_LEAST_SPOT, _CERTAIN_SPOT, _TIMES_THE_REST = 10, 18, 3
_FAINT_LETTER = 5
_EDGE_ERROR = 0.25  # Resampling and retouching may change this share of an edge's contrast.
_RIM = 3  # A crop or a screenshot's bars disturb this many pixels at the edge.
_BLACK, _WHITE = 8, 245
# These sizes of a line of text are shares of the frame's side.
_LETTER_GAP, _LINE_LENGTH, _LINE_HEIGHTS, _ALL_LINES = 0.07, 0.2, (0.015, 0.14), 0.25
_LINE_ASPECT, _LINE_FILL = 4, 0.4


def differ_in_a_spot(first: Plane, second: Plane) -> bool:
    """Says whether two aligned grey photos differ in some spot, not counting a caption."""
    difference = _difference(first, second)[_RIM:-_RIM, _RIM:-_RIM]
    # The caption may have been turned with its photo.
    return all(
        _has_spot(rows[~_caption_rows(rows > _FAINT_LETTER)]) for rows in (difference, difference.T)
    )


def _has_spot(difference: Plane) -> bool:
    """Says whether the largest difference between two photos stands out from all the others."""
    rest = max(0, float(np.percentile(difference[::2, ::2], 99.7)))
    return bool(difference.max() > min(_LEAST_SPOT + _TIMES_THE_REST * rest, _CERTAIN_SPOT))


def _difference(first: Plane, second: Plane) -> Plane:
    """Returns how far each pixel differs, beyond what lighting or a one-pixel shift explains."""
    a, b = (
        np.asarray(cv2.GaussianBlur(plane, (0, 0), 0.8), np.float32) for plane in (first, second)
    )
    a, b = _lit_alike(a, b)
    near = np.ones((3, 3), np.uint8)
    (low_a, high_a), (low_b, high_b) = ((cv2.erode(x, near), cv2.dilate(x, near)) for x in (a, b))
    beyond = np.maximum(np.maximum(a - high_b, low_b - a), np.maximum(b - high_a, low_a - b))
    return np.asarray(beyond - _EDGE_ERROR * np.minimum(high_a - low_a, high_b - low_b), np.float32)


def _lit_alike(a: Plane, b: Plane) -> tuple[Plane, Plane]:
    """Returns both photos, with the second's brightness and contrast matched to the first's."""
    # Retouching flattens shadows and highlights, so they say nothing of the light or the subject.
    fitted = ((np.minimum(a, b) > _BLACK) & (np.maximum(a, b) < _WHITE))[::2, ::2]
    if fitted.mean() < 0.05:
        fitted[:] = True
    x, y = a[::2, ::2][fitted], b[::2, ::2][fitted]
    gain = float(np.clip((x.std() + 1) / (y.std() + 1), 0.6, 1.6))
    offset = float(np.median(x - gain * y))
    floor, ceiling = max(_BLACK, gain * _BLACK + offset), min(_WHITE, gain * _WHITE + offset)
    a, b = a.clip(floor, ceiling), (gain * b + offset).clip(floor, ceiling)
    # A median follows uneven light, and passes over a spot.
    coarse = cv2.medianBlur(cv2.resize(a - b, (20, 20), interpolation=cv2.INTER_AREA), 5)
    return a, np.asarray(b + cv2.resize(coarse, a.shape[::-1]), np.float32)


def _caption_rows(marks: Mask) -> Mask:
    """Says which rows hold a line of text, given the pixels in which two photos differ.

    Whole rows are marked, since some letters may hardly show against their background.
    """
    height = len(marks)
    gap = np.ones((3, round(_LETTER_GAP * height) | 1), np.uint8)
    joined = cv2.morphologyEx(marks.astype(np.uint8, order="C"), cv2.MORPH_CLOSE, gap)
    rows = np.zeros(height, np.bool_)
    for _, top, long, high, area in cv2.connectedComponentsWithStats(joined)[2][1:].tolist():
        if (
            _LINE_HEIGHTS[0] <= high / height <= _LINE_HEIGHTS[1]
            and long >= max(_LINE_ASPECT * high, _LINE_LENGTH * min(marks.shape))
            and area >= _LINE_FILL * long * high
        ):
            rows[max(top - 2, 0) : top + high + 2] = True
    return rows if rows.mean() <= _ALL_LINES else np.zeros_like(rows)
