"""A close-up shows the part of the working copy that it says, however the original is stored."""

import io

import cv2
import imagehash
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from bitesurv.photos import decode
from bitesurv.photos.close_ups import CloseUp, close_up_of, cut_close_ups
from bitesurv.photos.framing import grey
from bitesurv.photos.hashes import ORIENTATIONS, ZOOMS, fingerprint, oriented, thumbnail
from bitesurv.settings.night import PhotoSettings
from tests.nights import encoded, picture

WHOLE, BOX = (0, 0, 1, 1), (0.2, 0.6, 0.26, 0.66)


def blotches(width=1203, height=901):
    colours = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(cv2.resize(colours, (width, height), interpolation=cv2.INTER_CUBIC))


def turned(orientation):
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation], tags[ExifTags.Base.Artist] = orientation, "private"
    return tags.tobytes()


def swapping_profile():
    """This is sRGB with red and blue exchanged, so pixels that miss their conversion show it."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")


def decoded(content):
    return decode.decode_photo(content, PhotoSettings())


FILES = {
    **{f"turned {n}": lambda n=n: encoded(blotches(), exif=turned(n)) for n in range(1, 9)},
    "progressive": lambda: encoded(blotches(), progressive=True),
    "restarts": lambda: encoded(blotches(), restart_marker_rows=1),
    "unended": lambda: encoded(blotches())[:-2],
    "profile": lambda: encoded(blotches(), icc_profile=swapping_profile(), comment="private"),
    "cmyk": lambda: encoded(blotches().convert("CMYK")),
    "mpo": lambda: encoded(blotches(), "MPO", save_all=True, append_images=[picture(0)]),
    "palette": lambda: encoded(blotches(800, 600).quantize(method=2), "PNG", exif=turned(8)),
    "tiff": lambda: encoded(blotches(), "TIFF", exif=turned(6)),
    "heic": lambda: encoded(
        blotches(800, 600), "HEIF", exif=turned(6), enc_params={"preset": "ultrafast"}
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_close_up_is_the_same_part_with_more_pixels_and_no_metadata(kind):
    photo = decoded(FILES[kind]())
    [cut] = cut_close_ups(photo, [BOX], WHOLE)
    assert CloseUp.from_jpeg(cut.jpeg) == cut

    area = np.multiply(cut.edges, photo.pixels.shape[1::-1] * 2).tolist()
    expected = Image.fromarray(photo.pixels).resize(cut.pixels.shape[1::-1], box=area)
    assert len(cut.pixels) > 1.5 * (area[3] - area[1])
    assert np.abs(cut.pixels.astype(int) - np.asarray(expected)).mean() < 8
    assert b"private" not in cut.jpeg
    assert not {"exif", "icc_profile", "xmp"} & set(Image.open(io.BytesIO(cut.jpeg)).info)


@pytest.mark.parametrize(
    ("sides", "widths"),
    [([0.5], []), ([0.2], [1000]), ([0.1], [2000]), ([0.01], [4000]), ([0.2, 0.1], [2000])],
)
def test_a_jpeg_is_decoded_again_once_at_most_and_no_larger_than_needed(sides, widths, monkeypatch):
    photo, reopened, seen = decoded(encoded(Image.new("L", (4000, 3000), 90))), decode._reopened, []
    monkeypatch.setattr(decode, "_reopened", lambda *a: seen.append(reopened(*a)) or seen[-1])
    cuts = cut_close_ups(photo, [(0.1, 0.1, 0.1 + side, 0.11) for side in sides], WHOLE)
    assert [image.width for image, _ in seen] == widths
    assert all(image.height < 0.6 * size[1] for image, size in seen)
    assert all(300 < len(cut.pixels) <= 512 for cut in cuts)


def test_an_original_with_hardly_more_pixels_gives_none():
    assert cut_close_ups(decoded(encoded(blotches(600, 450))), [BOX], WHOLE) == []


def test_a_close_up_stays_between_the_bars_and_serves_a_box_that_moved():
    photo = decoded(encoded(blotches()))
    beside, cut = cut_close_ups(photo, [(0.22, 0.6, 0.28, 0.66), BOX], (0, 0.1, 1, 0.67))
    assert cut.edges[3] == pytest.approx(0.67)
    assert close_up_of(BOX, [beside, cut]) is cut
    assert close_up_of((0.18, 0.58, 0.25, 0.67), [beside, cut]) is cut
    assert close_up_of((0.1, 0.6, 0.26, 0.66), [beside, cut]) is None


@pytest.mark.parametrize("image", [picture(0), blotches(90, 60), Image.new("RGB", (64, 64), "red")])
def test_hashes_are_those_that_released_stores_hold(image):
    pixels = np.asarray(image)
    thumbnails = [thumbnail(grey(pixels), zoom) for zoom in ZOOMS]
    assert fingerprint(pixels).tolist() == [
        int(str(imagehash.phash(Image.fromarray(oriented(small, turn)))), 16)
        for turn in range(ORIENTATIONS)
        for small in thumbnails
    ]
