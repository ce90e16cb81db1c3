"""Checks whether two photos are the same shot, by aligning them and comparing their fine detail.

Two photos on one background pass that test whatever sits on it, so no spot may differ either.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from bitesurv.photos.framing import Pixels
from bitesurv.photos.hashes import ORIENTATIONS, oriented
from bitesurv.photos.subject_check import Plane, differ_in_a_spot

Match = bool | None
"""The result of a comparison: True for a copy, False for an unrelated photo, or `LOOKALIKE`."""
LOOKALIKE = None
"""The result for two photos that are not copies, though all but their subject agrees."""

_COARSE, _FINE = 40, 128
_CLOSE = 384  # Spots are compared at this longer side, where a small insect has 15 pixels.
_MIN_COARSE_CORRELATION = 0.85
_MAX_SHEAR = 0.012  # Editors only crop and scale, but a second shot is also turned a little.
_MIN_OVERLAP = 0.5
# Copies score over 0.85, and other specimens on the same background under 0.5.
_MIN_MIDDLE_AGREEMENT = 0.82
_MIN_AGREEING_AREA = 0.8  # This leaves room for a caption.
_NOISE = 1.0  # Recompression alone explains this many grey levels of fine structure.


def is_copy(first: Pixels, second: Pixels, orientation: int | None) -> bool:
    """Says whether two grey photos are the same shot.

    `orientation` lines the first up with the second. If it is None, each orientation is tried.
    """
    return bool(match(first, second, orientation))


def match(first: Pixels, second: Pixels, orientation: int | None) -> Match:
    """Compares two grey photos as `is_copy` does, but tells lookalikes from unrelated photos."""
    side = max(_COARSE, min(_FINE, *first.shape, *second.shape))
    moving, shares_background = _plane(second, side), False
    for each in range(ORIENTATIONS) if orientation is None else [orientation]:
        turned = oriented(first, each)
        fixed = _plane(turned, side)
        for warp in _warps(fixed, moving):
            if _structures_agree(fixed, moving, warp):
                if not differ_in_a_spot(*_close_up(turned, second, warp, side)):
                    return True
                shares_background = True
    return LOOKALIKE if shares_background else False


def _warps(fixed: Plane, moving: Plane) -> Iterator[Plane]:
    """Yields the alignments to try: first none at all, and then the best crop and scale."""
    # Most copies are not cropped, and a smooth photo gives an alignment little to hold on to.
    yield _identity()
    if (warp := _crop_and_scale(fixed, moving)) is not None:
        yield warp


def _identity() -> Plane:
    return np.eye(2, 3, dtype=np.float32)


def _crop_and_scale(fixed: Plane, moving: Plane) -> Plane | None:
    """Returns the crop and scale that aligns two photos, or None if there is none."""
    warp = _identity()
    try:
        coarse = _align(_plane(fixed, _COARSE), _plane(moving, _COARSE), warp, smoothing=5)
        if coarse < _MIN_COARSE_CORRELATION or _shear(warp) > 4 * _MAX_SHEAR:
            return None
        warp = _rescaled(warp, np.divide(fixed.shape, _COARSE))
        _align(fixed, moving, warp, smoothing=3)
    except cv2.error:  # The alignment diverged.
        return None
    return warp if _shear(warp) <= _MAX_SHEAR else None


def _shear(warp: Plane) -> float:
    """Returns how much an alignment turns or slants the photo."""
    return float(max(abs(warp[0, 1]), abs(warp[1, 0])))


def _plane(levels: Pixels | Plane, side: int) -> Plane:
    """Resizes a grey photo to a square of floats."""
    resized = cv2.resize(levels.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.float32)


def _align(fixed: Plane, moving: Plane, warp: Plane, smoothing: int) -> float:
    """Improves `warp` in place, and returns the correlation of the two photos under it.

    The upper and lower edges are left out, since a caption there would mislead the alignment.
    """
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 3e-4)
    margin = len(fixed) // 6
    warp[:, 2] += warp[:, 1] * margin
    no_mask = np.empty(0, np.uint8)
    correlation, found = cv2.findTransformECC(
        fixed[margin:-margin], moving, warp, cv2.MOTION_AFFINE, criteria, no_mask, smoothing
    )
    warp[:] = found
    warp[:, 2] -= warp[:, 1] * margin
    return float(correlation)


def _structures_agree(fixed: Plane, moving: Plane, warp: Plane) -> bool:
    """Says whether two aligned photos overlap enough, and have the same fine structure there."""
    side = len(fixed)
    start, end = _corners(warp, fixed.shape)
    overlap = np.prod((end - start).clip(0) / side) * min(1, np.prod(np.diag(warp)))
    if not overlap >= _MIN_OVERLAP:
        return False
    a, b = map(_fine_structure, _shared_area(fixed, moving, warp))

    def local(values: Plane) -> Plane:
        return np.asarray(cv2.blur(values, (9, 9)), np.float32)

    # This is SSIM's structure term, which a change of brightness or contrast leaves alone.
    strength = np.sqrt(local(a * a).clip(0) * local(b * b).clip(0))
    agreement = (local(a * b) + _NOISE**2) / (strength + _NOISE**2)
    weight = np.sqrt(local(a * a + b * b).clip(0)) + 1e-6
    middle = np.s_[len(a) // 5 : -(len(a) // 5)]
    return bool(
        np.average(agreement[middle], weights=weight[middle]) >= _MIN_MIDDLE_AGREEMENT
        and (agreement > 0.6).mean() >= _MIN_AGREEING_AREA
    )


def _close_up(first: Pixels, second: Pixels, warp: Plane, side: int) -> tuple[Plane, Plane]:
    """Returns the area that both photos show, aligned, in no more detail than the smaller has."""
    shape = np.minimum(first.shape, second.shape)[::-1]
    size = np.maximum(shape * min(1, _CLOSE / shape.max()), _COARSE).round().astype(int)
    a, b = (
        cv2.resize(levels, size.tolist(), interpolation=cv2.INTER_AREA).astype(np.float32)
        for levels in (first, second)
    )
    return _shared_area(a, b, _rescaled(warp, size / side))


def _rescaled(warp: Plane, scale: NDArray[np.float64]) -> Plane:
    """Returns the same warp for planes that are larger by `scale`, across and down."""
    enlarge = np.eye(3)
    # Scaling also moves the pixels' centres.
    enlarge[:2] = np.column_stack([np.diag(scale), (scale - 1) / 2])
    rescaled = enlarge[:2] @ np.vstack([warp, (0, 0, 1)]) @ np.linalg.inv(enlarge)
    return np.asarray(rescaled, np.float32)


def _shared_area(fixed: Plane, moving: Plane, warp: Plane) -> tuple[Plane, Plane]:
    """Returns the area that both photos show, cut from `fixed` and from the warped `moving`."""
    size, flags = fixed.shape[::-1], cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(moving, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    (left, top), (right, bottom) = _corners(warp, size).astype(int)
    window = np.s_[top + 2 : bottom - 1, left + 2 : right - 1]
    return fixed[window], np.asarray(moved[window], np.float32)


def _corners(warp: Plane, size: tuple[int, ...]) -> NDArray[np.float64]:
    """Returns the top left and bottom right corners of the area that both photos show."""
    last = np.subtract(size, 1)
    start, end = -warp[:, 2] / np.diag(warp), (last - warp[:, 2]) / np.diag(warp)
    return np.array([np.maximum(start, 0), np.minimum(end, last)], np.float64)


def _fine_structure(plane: Plane) -> Plane:
    """Returns a photo's fine detail, without its pixel noise and its broad shading."""
    fine, coarse = (cv2.GaussianBlur(plane, (0, 0), sigma) for sigma in (0.7, 2.5))
    return np.asarray(fine - coarse, np.float32)
