import io
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from bitesurv.photos.duplicates import find_copies
from bitesurv.photos.framing import grey, without_bars
from bitesurv.photos.hashes import HashIndex, fingerprint, thumbnail
from bitesurv.photos.pixel_check import LOOKALIKE, is_copy, match
from tests.nights import encoded, on_a_card, picture


def captioned(image):
    image = image.copy()
    ImageDraw.Draw(image).text((6, 138), "14 August, garden", "red", font_size=11)
    return image


EDITS = {
    "shrink": lambda image: image.resize((100, 100)),
    "turn": lambda image: image.rotate(270),
    "mirror": ImageOps.mirror,
    "retouch": lambda image: ImageEnhance.Contrast(image).enhance(0.8),
    "crop": lambda image: image.crop((6, 11, 150, 153)),
    "screenshot": lambda image: ImageOps.expand(image, (0, 50), "white"),
    "caption": captioned,
}


def copies_among(images):
    saved = (Image.open(io.BytesIO(encoded(image, quality=70))) for image in images)
    pictures = [without_bars(np.asarray(image), straight_only=True) for image in saved]
    hashes = np.array([fingerprint(pixels) for pixels in pictures])

    def check(pairs):
        for pair in pairs:
            yield pair, match(grey(pictures[pair[0]]), grey(pictures[pair[1]]), pair.orientation)

    def thumbnails(photos):
        return [(photo, thumbnail(grey(pictures[photo]))) for photo in photos]

    return find_copies(hashes[:0, :2], {}, hashes, check, thumbnails)


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_points_at_its_original(edit):
    originals = [picture(seed) for seed in range(8)]
    assert copies_among([*originals, EDITS[edit](originals[3])]) == {8: 3}


def test_a_subject_on_a_white_ground_keeps_its_margin_in_every_copy():
    image = Image.new("RGB", (256, 256), "white")
    disc = Image.new("L", (160, 160))
    ImageDraw.Draw(disc).ellipse((0, 0, 159, 159), 255)
    image.paste(picture(0), (20, 70), disc)
    assert copies_among([image, ImageEnhance.Brightness(image).enhance(0.9)]) == {1: 0}


def test_another_insect_on_the_same_ground_is_no_copy():
    images = [picture(0).resize((320, 320)) for _ in range(2)]
    for seed, image in enumerate(images, start=1):
        image.paste(picture(seed).resize((110, 110)), (105, 105))
    assert copies_among(images) == {}


@pytest.mark.parametrize("place", [(230, 170), (40, 40), (300, 345), (8, 200)])
def test_a_small_insect_anywhere_tells_a_card_from_the_empty_one(place):
    empty, caught = (grey(np.asarray(card)) for card in (on_a_card(), on_a_card(place)))
    assert not is_copy(empty, caught, 0)
    assert match(caught, empty, 0) is LOOKALIKE


@pytest.mark.parametrize("turn", [0, 90])
def test_a_caption_is_excused_and_an_insect_beside_it_is_not(turn):
    original, copy, other = on_a_card((90, 60)), on_a_card((90, 60)), on_a_card((300, 200))
    for image in (copy, other):
        ImageDraw.Draw(image).text((20, 335), "14 August, garden", "black", font_size=26)
    original, copy, other = (
        grey(np.asarray(image.rotate(turn, expand=True))) for image in (original, copy, other)
    )
    assert is_copy(copy, original, 0)
    assert not is_copy(other, original, 0)


def test_lookalikes_do_not_crowd_out_the_original():
    cards = [on_a_card((40 + 45 * (n % 6), 50 + 70 * (n // 6))) for n in range(12)]
    again = [cards[7].resize((400, 300)), ImageOps.mirror(cards[11])]
    assert copies_among(cards + again) == {12: 7, 13: 11}


def mirrored(image):
    return Image.fromarray(np.hstack([image, ImageOps.mirror(image)]))


DRAWN = {
    "card": on_a_card((230, 170)),
    "symmetric": mirrored(on_a_card()),
    "flat": Image.new("RGB", (64, 48), "grey"),
}
# Stores and trained models hold hashes that were computed like these. Never update the values.
STORED_HASHES = {
    "card": """
        da56524ab5ad6992 da54565aa4a9ad9a 8d0d0e1696b3f1f1 8f0b0e0e1795b1f9
        8ffc07e0e0073cf8 8ffe03f0f103fc20 d8a659bcc319a45b daa55ba4423de453
        8f03071fe0f83cc7 8701030ff1bcf8cf d9595b43c3e6a4a4 da5a5b5ac2c2e4ac
        daa952b5b552492d d2ab56a5a456a965 8df20ee9964cf10e 8ff00ef1976ab106
    """,
    "symmetric": """
        a22222208a882802 a02222208a888880 8c00f2000e00e900 8f00f0000e006800
        a288228a8a2228a8 a088228a8a22882a d900a7005b00bc00 da00a5005b003d00
        a22222208a882802 a02222208a888880 d900a7005b00bc00 da00a5005b003d00
        a288228a8a2228a8 a088228a8a22882a 8c00f2000e00e900 8f00f0000e006800
    """,
    "flat": """
        8000000000000000 8000000000000000 8000000000000000 8000000000000000
        8000000000000000 8000000000000000 8000000000000000 8000000000000000
        8000000000000000 8000000000000000 8000000000000000 8000000000000000
        8000000000000000 8000000000000000 8000000000000000 8000000000000000
    """,
}


@pytest.mark.parametrize("name", DRAWN)
def test_hashes_are_those_that_stores_already_hold(name):
    hashes = fingerprint(np.asarray(DRAWN[name]))
    assert [f"{each:016x}" for each in hashes] == STORED_HASHES[name].split()


def test_different_symmetric_pictures_are_no_copies():
    images = [mirrored(picture(seed)) for seed in range(8)]
    assert copies_among([*images, images[2].resize((240, 120))]) == {8: 2}


def as_fingerprints(hashes):
    return np.repeat(np.array(hashes, np.uint64)[:, None], 16, axis=1)


@given(st.integers(0, 2**64 - 1), st.sets(st.integers(0, 63), max_size=7))
def test_the_index_finds_every_hash_within_seven_bits(stored, flipped):
    others = np.random.default_rng(0).integers(2**64, size=500, dtype=np.uint64)
    index = HashIndex(np.append(others, np.uint64(stored)))
    query = np.array([stored ^ sum(1 << bit for bit in flipped)], np.uint64)
    _, positions, distances = index.near(query, 7)
    assert (500, len(flipped)) in zip(positions.tolist(), distances.tolist(), strict=True)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=12), st.randoms())
def test_a_copy_matches_its_kept_photo_whatever_order_checks_finish_in(places, shuffler):
    hashes = as_fingerprints([(1 << place) - 1 for place in places])

    def copies(reorder):
        def check(pairs):
            return [(p, abs(places[p.photo] - places[p.earlier]) <= 2) for p in reorder(pairs)]

        return find_copies(hashes[:0, :2], {}, hashes, check)

    found = copies(list)
    assert found == copies(lambda pairs: shuffler.sample(pairs, len(pairs)))
    for copy, kept in found.items():
        assert kept < copy
        assert kept not in found
        assert abs(places[copy] - places[kept]) <= 2


@pytest.mark.parametrize("same", [True, False, LOOKALIKE])
def test_a_crowd_costs_a_few_checks_a_photo(same):
    rng, checked = random.Random(0), []
    flips = (1 << rng.randrange(64) | 1 << rng.randrange(64) for _ in range(600))
    hashes = as_fingerprints([0x9E3779B97F4A7C15 ^ flip for flip in flips])

    def check(pairs):
        checked.extend(pairs)
        return [(pair, same) for pair in pairs]

    def thumbnails(photos):
        return [
            (n, np.random.default_rng(n).integers(256, size=(8, 8), dtype="u1")) for n in photos
        ]

    found = find_copies(hashes[:0, :2], {}, hashes, check, thumbnails)
    assert len(checked) <= (6 if same is LOOKALIKE else 4) * len(hashes)
    assert found == (dict.fromkeys(range(1, 600), 0) if same else {})
