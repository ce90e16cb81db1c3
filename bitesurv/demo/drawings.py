"""Draws cartoons of mosquitoes, ticks, bites and other things, which the demo uses as photos. No
two are alike."""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from bitesurv.photos.framing import Pixels

SIDE = 160

Colour = tuple[int, int, int]
Point = tuple[float, float]

_SUBPIXEL_BITS = 4
_WALLS = ((225, 220, 205), (190, 205, 215), (170, 200, 150), (205, 200, 220), (215, 215, 170))
_SKINS = ((238, 200, 175), (220, 172, 138), (190, 138, 100), (150, 102, 72), (120, 82, 60))
_WHITE = (245, 245, 240)


class _Canvas:
    """A picture with an unevenly lit background, on which to draw one subject at a random place,
    size and angle. Points are given in body lengths from the middle of the subject."""

    def __init__(self, random: np.random.Generator, grounds: tuple[Colour, ...]) -> None:
        self.random = random
        self.ground = grounds[random.integers(len(grounds))]
        light = sum(
            cv2.resize(
                random.normal(0, depth, (cells, cells)), (SIDE, SIDE), None, 0, 0, cv2.INTER_CUBIC
            )
            for cells, depth in ((4, 14), (9, 8), (48, 4))
        )
        shaded = np.asarray(light)[..., None] + self.ground
        self.pixels: Pixels = shaded.clip(0, 255).astype(np.uint8)
        self.middle = SIDE * random.uniform(0.36, 0.64, 2)
        self.length = SIDE * random.uniform(0.5, 0.7)
        self.turn = random.uniform(0, 2 * math.pi)

    def line(self, colour: Colour, width: int, *points: Point) -> None:
        """Draws a line through the points, `width` pixels wide."""
        path = [self._to_pixels(np.array(points))]
        cv2.polylines(self.pixels, path, False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)

    def oval(
        self, colour: Colour, middle: Point, long: float, wide: float, turn: float = 0
    ) -> None:
        """Draws a filled ellipse with the half-axes `long` and `wide`, turned by `turn` radians."""
        angles = np.linspace(0, 2 * math.pi, 20)
        outline = _rotated(np.stack([long * np.cos(angles), wide * np.sin(angles)], axis=1), turn)
        corners = self._to_pixels(outline + middle)
        cv2.fillConvexPoly(self.pixels, corners, colour, cv2.LINE_AA, _SUBPIXEL_BITS)

    def legs(self, colour: Colour, pairs: int, reach: float, band: Colour | None = None) -> None:
        """Draws pairs of jointed legs. With `band`, each knee and foot gets a dot of that
        colour."""
        for side in (-1, 1):
            for angle in np.linspace(0.7, 2.4, pairs) + self.random.normal(0, 0.14, pairs):
                knee = (reach * 0.6 * math.cos(angle), side * reach * 0.6 * math.sin(angle))
                foot = (knee[0] * 2.1, knee[1] * self.random.uniform(1.2, 1.7))
                self.line(colour, 1 if reach > 0.4 else 2, (0, 0), knee, foot)
                for joint in (knee, foot) if band else ():
                    self.oval(band or colour, joint, 0.022, 0.022)

    def welt(self, middle: Point, radius: float, strength: float) -> None:
        """Draws a patch of reddened skin. `strength` says how red it is, from 0 to 1."""
        red = np.array(self.ground) * (1, 1 - strength, 1 - strength)
        self.oval((int(red[0]), int(red[1]), int(red[2])), middle, radius, radius * 0.9)

    def _to_pixels(self, points: np.ndarray) -> np.ndarray:
        """Turns points in body lengths into OpenCV's fixed-point pixel coordinates."""
        placed = _rotated(points, self.turn) * self.length + self.middle
        return np.asarray(placed * 2**_SUBPIXEL_BITS, np.int32)


def _rotated(points: np.ndarray, angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.asarray(points @ np.array([[cos, sin], [-sin, cos]]))


def _draw_mosquito(canvas: _Canvas, *, body: Colour, stripes: bool, spotted_wings: bool) -> None:
    canvas.legs(body, 3, 0.5, _WHITE if stripes else None)
    for side in (-1, 1):
        spread = side * canvas.random.uniform(0.35, 0.8)
        along = np.array([-math.cos(spread), math.sin(spread)])
        canvas.oval((175, 185, 195), tuple(along * 0.24), 0.24, 0.055, -spread)
        for distance in (0.16, 0.28, 0.4) if spotted_wings else ():
            canvas.oval((30, 30, 30), tuple(along * distance), 0.03, 0.035, -spread)
    canvas.oval(body, (-0.26, 0), 0.23, 0.06)
    canvas.oval(body, (0.02, 0), 0.11, 0.08)
    canvas.oval(body, (0.16, 0), 0.045, 0.045)
    canvas.line(body, 2, (0.16, 0), (0.42, 0))
    if stripes:
        canvas.line(_WHITE, 2, (-0.06, 0), (0.12, 0))
        for x in (-0.16, -0.26, -0.36):
            canvas.line(_WHITE, 2, (x, -0.04), (x, 0.04))


def _draw_tick(canvas: _Canvas) -> None:
    canvas.legs((70, 35, 20), 4, 0.36)
    canvas.oval((135, 55, 30), (-0.06, 0), 0.24, 0.19)
    canvas.oval((45, 25, 20), (0.07, 0), 0.11, 0.1)
    canvas.oval((45, 25, 20), (0.21, 0), 0.06, 0.035)


def _draw_beetle(canvas: _Canvas) -> None:
    canvas.legs((20, 25, 20), 3, 0.34)
    canvas.oval((20, 25, 20), (0.27, 0), 0.09, 0.1)
    canvas.oval((30, 125, 85), (0, 0), 0.28, 0.17)
    canvas.line((20, 25, 20), 2, (-0.28, 0), (0.27, 0))


def _draw_bites(canvas: _Canvas, *, count: int, radius: float, ring: bool = False) -> None:
    """Draws a row of red bites. With `ring`, each is a bull's-eye, as after some tick bites."""
    for x in np.linspace(-0.36, 0.36, count + 2)[1:-1] * 1.5:
        middle = (x, canvas.random.normal(0, 0.04))
        canvas.welt(middle, radius, 0.35)
        if ring:
            canvas.welt(middle, radius * 0.65, 0.02)
        canvas.welt(middle, radius * 0.25, 0.7)


def _draw_clutter(canvas: _Canvas) -> None:
    """Draws random coloured strokes, which stand for a photo of something irrelevant."""
    for _ in range(7):
        red, green, blue = canvas.random.integers(0, 256, 3).tolist()
        start, end = canvas.random.uniform(-0.8, 0.8, (2, 2))
        canvas.line(
            (red, green, blue), int(canvas.random.integers(8, 24)), tuple(start), tuple(end)
        )


_Drawer = Callable[[_Canvas], None]
DRAWERS: dict[tuple[str, str], _Drawer] = {
    ("insect", "aedes"): partial(
        _draw_mosquito, body=(15, 15, 20), stripes=True, spotted_wings=False
    ),
    ("insect", "anopheles"): partial(
        _draw_mosquito, body=(85, 80, 80), stripes=False, spotted_wings=True
    ),
    ("insect", "culex"): partial(
        _draw_mosquito, body=(165, 115, 45), stripes=False, spotted_wings=False
    ),
    ("insect", "tick"): _draw_tick,
    ("insect", "other_insect"): _draw_beetle,
    ("skin", "mosquito"): partial(_draw_bites, count=1, radius=0.17),
    ("skin", "bed_bug"): partial(_draw_bites, count=4, radius=0.06),
    ("skin", "tick"): partial(_draw_bites, count=1, radius=0.38, ring=True),
    ("irrelevant", "other"): _draw_clutter,
}


def draw(subject: str, label: str, random: np.random.Generator) -> Pixels:
    """Returns a new random drawing of one of the subjects and labels in `DRAWERS`."""
    canvas = _Canvas(random, _SKINS if subject == "skin" else _WALLS)
    DRAWERS[subject, label](canvas)
    return canvas.pixels
