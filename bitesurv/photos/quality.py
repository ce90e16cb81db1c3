"""Measures a photo's blur and exposure, and rejects a photo that is too poor to classify.

All photos are measured at one scale, whatever their size.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bitesurv.errors import Reason, UnusableError
from bitesurv.photos.decode import Photo
from bitesurv.photos.framing import Pixels, grey, without_bars
from bitesurv.settings.night import PhotoSettings

_SCALE = 160  # Blur is measured with the photo scaled to an area of this many pixels squared.
# Only this many pixels count, so a small sharp insect on a blurred ground is enough.
_STRONGEST = 40
_FULL_BRIGHTNESS = 200


@dataclass(frozen=True, slots=True)
class Quality:
    detail: float
    """Fine structure in the direction that has least. Shake and heavy blur remove it."""
    sharpness: float
    """Fine structure over coarse, which contrast does not change. Poor focus lowers it."""
    shadows: float
    """The grey level that 0.1% of pixels are below."""
    highlights: float
    """The grey level that 1% of pixels are above."""


def measure_quality(pixels: Pixels) -> Quality:
    levels = grey(pixels)
    scale = _SCALE / np.sqrt(levels.size)
    size = [int(np.clip(side * scale, 32, 1024)) for side in levels.shape[::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    image = np.asarray(
        cv2.resize(levels.astype(np.float32), size, interpolation=method), np.float32
    )
    shadows, highlights = np.percentile(image, [0.1, 99]).tolist()
    # Dim light and dark skin have smaller differences in grey, and are no less sharp for that.
    image *= max(1, _FULL_BRIGHTNESS / max(highlights, 50))
    fine, coarse = _curvatures(image, 0.8), _curvatures(image, 2.4) + 1e-3
    detail, sharpness = fine.min() / np.sqrt(coarse.max()), fine.mean() / coarse.mean()
    return Quality(float(detail), float(sharpness), shadows, highlights)


def check_quality(width: int, height: int, quality: Quality, settings: PhotoSettings) -> None:
    """Raises `UnusableError` if a photo is too small, too dark, washed out or blurred."""
    if min(width, height) < settings.min_side:
        detail = f"{width} x {height} pixels; each side needs {settings.min_side}"
        raise UnusableError(Reason.TOO_SMALL, detail)
    if quality.highlights < settings.min_highlights:
        raise UnusableError(Reason.BADLY_EXPOSED, "too dark")
    if quality.shadows > settings.max_shadows:
        raise UnusableError(Reason.BADLY_EXPOSED, "washed out")
    if quality.detail < settings.min_detail or quality.sharpness < settings.min_sharpness:
        raise UnusableError(Reason.BLURRED, "nothing in the photo is sharp")


def _curvatures(image: NDArray[np.float32], sigma: float) -> NDArray[np.float64]:
    """Returns the strongest second derivatives along the rows, the columns and both diagonals."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigma)
    strengths = []
    for step in ((0, 1), (1, 0), (1, 1), (1, -1)):
        kernel = np.zeros((3, 3), np.float32)
        kernel[1, 1], kernel[1 + step[0], 1 + step[1]], kernel[1 - step[0], 1 - step[1]] = -2, 1, 1
        curvature = np.abs(cv2.filter2D(smooth, -1, kernel / np.dot(step, step))[4:-4, 4:-4])
        strengths.append(np.partition(curvature.ravel(), -_STRONGEST)[-_STRONGEST:].mean())
    return np.array(strengths, np.float64)


def quality_rejection(
    inspection: Mapping[str, Any], settings: PhotoSettings
) -> UnusableError | None:
    """Returns why a photo is not shown to the models, or None, given its row of `inspections`."""
    if inspection.get("rejection"):
        return UnusableError(Reason(inspection["rejection"]), inspection["rejection_detail"])
    quality = Quality(*(inspection[field.name] for field in fields(Quality)))
    try:
        check_quality(inspection["width"], inspection["height"], quality, settings)
    except UnusableError as error:
        return error.with_traceback(None)
    return None


def measurements(photo: Photo) -> dict[str, Any]:
    """Returns the columns of `inspections` that hold a photo's format, size and quality."""
    quality = asdict(measure_quality(without_bars(photo.pixels)))
    return {"format": photo.format, "width": photo.width, "height": photo.height, **quality}


IRRELEVANT = UnusableError(Reason.IRRELEVANT, "it shows neither an insect nor skin")
"""The rejection of a photo in which the `gate` model sees neither an insect nor skin."""
