"""Decodes a photo file into a small, upright sRGB working copy, and refuses a damaged file."""

import faulthandler
import io
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from bitesurv.errors import Reason, UnusableError
from bitesurv.photos.exif import Capture, read_capture
from bitesurv.photos.framing import Edges, Pixels
from bitesurv.photos.jpeg import may_be_padded, top_rows, with_clean_end
from bitesurv.photos.raw import raw_exif
from bitesurv.photos.tags import Metadata, exif_tags, read_metadata
from bitesurv.settings.night import PhotoSettings

WORKING_SIDE = 512
# Pillow's JPEG reader opens MPO files too.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF")

# A JPEG can be decoded at a half, a quarter or an eighth of its size. An eighth of a 12-megapixel
# photo is 504 pixels long, so asking for 512 would decode a quarter, which is slower.
_LEAST_DECODED_SIDE = 480
_SIGNATURES = (b"\xff\xd8\xff", b"\x89PNG", b"II*\0", b"MM\0*")
_JPEG = ("JPEG", "MPO")
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
Image.MAX_IMAGE_PIXELS = None  # The settings' limits apply instead, before any pixel is decoded.

# A thumbnail may show anything, so none is used. There is a worker for each core, and more threads
# would only cost each of them 130 MB.
pillow_heif.register_heif_opener(
    thumbnails=False, depth_images=False, aux_images=False, decode_threads=1
)


@dataclass(frozen=True, slots=True)
class Original:
    """A photo's file as it was decoded, from which sharper parts can be cut."""

    image: Image.Image
    """These pixels are not yet upright or in sRGB, and a JPEG's may be at a reduced scale."""
    orientation: int
    reduced_from: bytes | None
    """The JPEG file, if it has more pixels than `image`."""

    def parts(self, parts: Sequence[Edges], least_side: int) -> list[bytes]:
        """Returns these parts of the upright photo as JPEGs, each with its edges as its comment.

        They are cut from the smallest scale at which the photo is `least_side` pixels long.
        """
        with _decoding():
            if self.reduced_from and max(self.image.size) < least_side:
                image, size = _reopened(self.reduced_from, least_side, parts, self.orientation)
            else:
                image, size = self.image, self.image.size
            boxes = (_stored_box(part, self.orientation, size) for part in parts)
            return [
                _small_jpeg(image.crop(box), self.orientation, json.dumps(part))
                for box, part in zip(boxes, parts, strict=True)
            ]


@dataclass(frozen=True, slots=True)
class Photo:
    """A decoded photo: the facts of the original file, and its working copy."""

    format: str
    width: int
    """The width and height are those of the original, once it is upright."""
    height: int
    capture: Capture
    working_copy: bytes
    """A JPEG of at most `WORKING_SIDE` pixels a side, without EXIF."""
    pixels: Pixels
    """The decoded working copy, so that tonight's models see what a later night's would."""
    original: Original
    """This can take 4 bytes for each of the file's pixels, so keep few photos at a time."""


class UndecodableError(UnusableError):
    """A photo's pixels can't be decoded. `capture` holds any place and time from its header."""

    capture = Capture()


def decode_photo(content: bytes, settings: PhotoSettings) -> Photo:
    """Decodes a photo file's bytes, or raises `UndecodableError` with the reason why it can't."""
    with _decoding():
        if (exif := raw_exif(content)) is not None:
            image, capture = None, read_capture(Metadata([exif_tags(exif)]))
        else:
            image = _open(content)
            capture = read_capture(read_metadata(image))
    with _decoding(capture):
        if image is None:
            detail = "it is a RAW file, or a TIFF that starts with a thumbnail; send a JPEG"
            raise UnusableError(Reason.UNSUPPORTED_FORMAT, detail)
        _check_size(image, settings)
        size, is_jpeg = image.size, image.format in _JPEG
        image, content = _loaded_jpeg(image, content) if is_jpeg else (_loaded(image), content)
        if image.format == "PNG":  # A PNG's tags may follow its pixels.
            capture = read_capture(read_metadata(image))
        reduced_from = content if is_jpeg and image.size != size else None
        original = Original(image, _orientation(image), reduced_from)
        width, height = size[::-1] if original.orientation >= 5 else size
        jpeg = _small_jpeg(image, original.orientation)
        pixels = working_pixels(jpeg)
    return Photo(str(image.format), width, height, capture, jpeg, pixels, original)


@contextmanager
def _decoding(capture: Capture = UndecodableError.capture) -> Iterator[None]:
    """Turns any error in the block into an `UndecodableError` that has this place and time."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
        return
    except UnusableError as error:
        failure = UndecodableError(error.reason, error.detail)
    except Exception as error:  # Decoders raise all kinds of error on damaged data.
        failure = UndecodableError(Reason.CORRUPT, f"decoding failed: {error}".strip())
    failure.capture = capture
    raise failure


def working_pixels(working_copy: bytes) -> Pixels:
    """Decodes a working copy's JPEG bytes into pixels."""
    with Image.open(io.BytesIO(working_copy), formats=["JPEG"]) as image:
        return np.asarray(image)


def _open(content: bytes) -> Image.Image:
    """Reads an image's header without decoding its pixels, and refuses an unknown format."""
    if not content:
        raise UnusableError(Reason.CORRUPT, "the file is empty")
    try:
        return Image.open(io.BytesIO(content), formats=FORMATS)
    except UnidentifiedImageError:
        if content.startswith(_SIGNATURES):
            raise UnusableError(Reason.CORRUPT, "the header is damaged") from None
        detail = "not a JPEG, PNG, WebP, HEIC, AVIF, TIFF or MPO image"
        raise UnusableError(Reason.UNSUPPORTED_FORMAT, detail) from None


def _check_size(image: Image.Image, settings: PhotoSettings) -> None:
    """Refuses an image with too many pixels. A JPEG that decodes at reduced scale may have more."""
    scalable = image.format in _JPEG and not image.info.get("progressive")
    limit = settings.max_pixels if scalable else settings.max_full_decode_pixels
    if image.width * image.height > limit:
        detail = f"{image.width} x {image.height} pixels; the limit is {limit:,}"
        raise UnusableError(Reason.TOO_LARGE, detail)


def _loaded(image: Image.Image) -> Image.Image:
    """Decodes the image's pixels, at a reduced scale if its format allows that."""
    image.draft(None, _fitted_size(image.size, _LEAST_DECODED_SIDE))
    image.load()
    return image


def _loaded_jpeg(image: Image.Image, content: bytes) -> tuple[Image.Image, bytes]:
    """Decodes a JPEG whose pixels are all there, even if the end of the file is damaged.

    It also returns the file, with its end mended if need be.
    """
    with suppress(OSError):
        if not may_be_padded(_loaded(image), content):
            return image, content
    if (whole := with_clean_end(content)) is None:
        raise UnusableError(Reason.CORRUPT, "it is truncated or damaged: pixels are missing")
    return _loaded(_open(whole)), whole


def _reopened(
    jpeg: bytes, least_side: int, parts: Sequence[Edges], orientation: int
) -> tuple[Image.Image, tuple[float, float]]:
    """Opens a JPEG at the smallest scale that is long enough, and only down to the parts' last row.

    It also returns the size that the whole photo has at that scale.
    """
    width, height = _open(jpeg).size
    divisor = next((each for each in (4, 2) if max(width, height) >= each * least_side), 1)
    size = width / divisor, height / divisor
    rows = divisor * max(_stored_box(part, orientation, size)[3] for part in parts)
    image = _open(top_rows(jpeg, min(rows, height)))
    image.draft(None, (width // divisor, 1))
    return image, size


def _orientation(image: Image.Image) -> int:
    """Returns the image's EXIF orientation, which is 1 if it needs no turning.

    The HEIF and TIFF readers turn the pixels themselves, and clear this tag as they do.
    """
    with suppress(Exception):  # If the EXIF is damaged, the photo is not turned.
        if (orientation := image.getexif().get(ExifTags.Base.Orientation)) in _TO_UPRIGHT:
            return int(orientation)
    return 1


def _stored_box(part: Edges, orientation: int, size: Sequence[float]) -> tuple[int, int, int, int]:
    """Returns the pixels that a part of the upright photo takes in the image before its turning."""
    across, down = (part[1::2], part[::2]) if orientation >= 5 else (part[::2], part[1::2])
    left, right = (1 - across[1], 1 - across[0]) if orientation in (2, 3, 7, 8) else across
    top, bottom = (1 - down[1], 1 - down[0]) if orientation in (3, 4, 6, 7) else down
    width, height = size
    return round(left * width), round(top * height), round(right * width), round(bottom * height)


def _small_jpeg(image: Image.Image, orientation: int, comment: str = "") -> bytes:
    """Returns the image as an upright sRGB JPEG of at most `WORKING_SIDE` pixels a side."""
    small = _to_srgb(_shrunk(image), image.info.get("icc_profile"))
    if orientation in _TO_UPRIGHT:
        small = small.transpose(_TO_UPRIGHT[orientation])
    buffer = io.BytesIO()
    small.info = {}  # None of the original's metadata may be kept.
    small.save(buffer, "JPEG", quality=92, comment=comment)
    return buffer.getvalue()


def _fitted_size(size: tuple[int, int], side: int) -> tuple[int, int]:
    """Returns the size, scaled down if necessary so that its longer side is at most `side`."""
    scale = min(1.0, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _shrunk(image: Image.Image) -> Image.Image:
    """Returns the image at working size, in 8-bit grey, RGB or CMYK. Transparency becomes white."""
    size = _fitted_size(image.size, WORKING_SIDE)
    if image.mode.startswith("I"):
        levels = cv2.resize(np.asarray(image, np.uint16), size, interpolation=cv2.INTER_AREA)
        return Image.fromarray((levels // 256).astype(np.uint8))
    if image.has_transparency_data:
        small = (image if image.mode == "RGBA" else image.convert("RGBA")).resize(size)
        return Image.alpha_composite(Image.new("RGBA", size, "white"), small).convert("RGB")
    if image.mode not in ("L", "RGB", "CMYK"):
        image = image.convert("RGB")
    return image.resize(size, Image.Resampling.BICUBIC, reducing_gap=2)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile and (transform := _srgb_transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=16)
def _srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    with suppress(ImageCms.PyCMSError):  # If the profile is damaged, the colours stay as they are.
        return ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    return None


@contextmanager
def dying_after(seconds: float) -> Iterator[None]:
    """Ends this whole process if the block takes too long. That stops even a stuck decoder."""
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(seconds, exit=True, file=nowhere)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
