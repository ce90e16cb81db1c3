"""Makes random changes to training photos.

They keep a model from memorising its photos, and from learning the look of each photo source in
place of the class.
"""

import io

import cv2
import numpy as np
from PIL import Image, ImageDraw

from bitesurv.models.networks.network import resized, squared
from bitesurv.photos.framing import Pixels
from bitesurv.training.examples import Example

_CLOSE_UP_SIDES = (36, 150)
_LUMA = np.array([0.299, 0.587, 0.114])
# Dark skin reflects about these shares of the red, green and blue that light skin does.
_MELANIN = np.array([0.5, 0.39, 0.34])


def augmented(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the photo with DeepBiteNet's random flips, turns, zoom, crops, light, noise and blur.

    The changes of aspect, resolution and compression are ours: each source has its own, and a model
    would otherwise learn the source in place of the class.
    """
    varied = _relit(_reframed(pixels, rng), rng)
    if rng.random() < 0.4:
        share = min(int(rng.integers(110, 256)) / max(varied.shape), 1)
        varied = resized(varied, *(max(round(share * side), 1) for side in varied.shape[:2]))
    if rng.random() < 0.2:
        varied = np.asarray(cv2.GaussianBlur(varied, (0, 0), rng.uniform(0.4, 1.0)), np.uint8)
    if rng.random() < 0.2:
        noise = rng.standard_normal(varied.shape, np.float32) * rng.uniform(2, 6)
        varied = (varied + noise).clip(0, 255).astype(np.uint8)
    return recompressed(varied, rng)


def _relit(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the photo with a random brightness, contrast, saturation and colour of light."""
    brightness, contrast, saturation = rng.uniform(0.8, 1.2, 3)
    mixing = contrast * (saturation * np.eye(3) + (1 - saturation) * _LUMA)
    offset = np.full(3, (1 - contrast) * (_LUMA @ cv2.mean(pixels)[:3]))
    gains = brightness * rng.uniform(0.95, 1.05, (3, 1))
    return np.asarray(cv2.transform(pixels, gains * np.column_stack([mixing, offset])), np.uint8)


def recompressed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the photo as it looks once it is saved as a JPEG of a random quality."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=int(rng.integers(60, 96)))
    return np.asarray(Image.open(buffer))


def _reframed(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the photo turned, zoomed and shifted at random, in a frame of a random aspect."""
    height, width = pixels.shape[:2]
    # The frame keeps the photo's area, in an aspect that says nothing of the photo's own.
    aspect = np.exp(rng.uniform(-0.36, 0.36))
    size = np.sqrt(width * height * np.array([aspect, 1 / aspect])).round().clip(8)
    matrix = cv2.getRotationMatrix2D(
        (width / 2, height / 2), rng.uniform(-20, 20), rng.uniform(0.85, 1.3)
    )
    matrix[:, 2] += (size - (width, height)) / 2 + rng.uniform(-0.06, 0.06, 2) * size
    frame = cv2.warpAffine(
        pixels,
        matrix,
        (int(size[0]), int(size[1])),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )
    return turned(np.asarray(frame, np.uint8), rng)


def turned(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns the photo in a random one of its eight orientations."""
    either = cv2.transpose(pixels) if rng.random() < 0.5 else pixels
    flip = int(rng.integers(-1, 3))  # OpenCV's codes flip both ways, down or across. 2 is no flip.
    return np.asarray(either if flip == 2 else cv2.flip(either, flip), np.uint8)


def random_patch(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Returns a random square part of the photo, up to 60% of its shorter side."""
    side = max(16, int(min(pixels.shape[:2]) * rng.uniform(0.25, 0.6)))
    top, left = (rng.integers(length - side + 1) for length in pixels.shape[:2])
    return pixels[top : top + side, left : left + side]


def from_afar(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Makes the photo look like the close-up of a distant subject: small and loosely framed."""
    side = round(np.exp(rng.uniform(*np.log(_CLOSE_UP_SIDES))))
    margins = np.append(rng.integers(side // 6, size=(2, 2)), [[0, 0]], axis=0)
    framed = np.pad(squared(pixels, side), margins, mode="edge") * rng.uniform(0.8, 1.2, 3)
    return recompressed(framed.clip(0, 255).astype(np.uint8), rng)


def recut(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Cuts an oblong photo square and a square one oblong, since sources crop differently."""
    shape = np.array(pixels.shape[:2])
    if shape.max() > 1.15 * shape.min():
        size = np.full(2, shape.min())
    else:
        size = (shape * rng.permutation([rng.uniform(0.6, 0.8), rng.uniform(0.8, 1)])).astype(int)
    top, left = ((shape - size) * rng.uniform(0.35, 0.65, 2)).astype(int)
    return pixels[top : top + size[0], left : left + size[1]]


def darkened(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Makes the photo look as if it were of darker skin, on which redness shows less too."""
    depth = rng.uniform(0.3, 1.0)
    fading = 0.3 * depth * np.array([0, 1, 1])
    paling = np.column_stack([np.diag(1 - fading), fading * cv2.mean(pixels)[:3]])
    return np.asarray(cv2.transform(pixels, _MELANIN[:, None] ** depth * paling), np.uint8)


def watermarked(pixels: Pixels) -> Pixels:
    """Adds pale, embossed text across the middle, as one source has on all its photos."""
    image = Image.fromarray(pixels).convert("RGBA")
    mark = Image.new("RGBA", image.size)
    size = max(image.size) / 17
    for shift, colour in ((size / 15, (0, 0, 0, 90)), (0, (255, 255, 255, 90))):
        place = (image.width / 2 + shift, image.height / 2 + shift)
        ImageDraw.Draw(mark).text(place, "©Example.com", colour, anchor="mm", font_size=size)
    return np.asarray(Image.alpha_composite(image, mark).convert("RGB"))


def without_middle_band(pixels: Pixels) -> Pixels:
    """Returns the photo without the middle rows, where a watermark would be."""
    middle, half = len(pixels) // 2, max(pixels.shape) // 26
    return np.concatenate([pixels[: middle - half], pixels[middle + half :]])


def seeded_rng(example: Example, purpose: int) -> np.random.Generator:
    """Returns a random generator that is always the same for this photo and this `purpose`."""
    return np.random.default_rng([int(example.sha256[:15], 16), purpose])
