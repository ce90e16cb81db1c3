"""Invents the demo's season: who reported what, where and when, with the mishaps of real
uploads."""

import csv
import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from PIL import Image, ImageFilter

from bitesurv.demo.drawings import draw
from bitesurv.surveillance.regions.world import world_regions

# Brazil has few regions, and has mosquitoes in whichever month the demo is run.
COUNTRY = "Brazil"
OUTBREAK, OUTBREAK_WEEKS = "Bahia", 2
WEEKS = 82  # This gives the season a last year to be compared with.
REGION_REPORTS_A_WEEK = 13
MISHAPS = {"copy": 0.03, "turned_copy": 0.02, "blurred": 0.03, "truncated": 0.01, "missing": 0.005}

_COLUMNS = ("report_id", "latitude", "longitude", "observed_at", "reporter", "type")
_RATES_WITHOUT_PHOTO = {("bite", ""): 0.06, ("breeding site", ""): 0.08}


@dataclass(frozen=True)
class _Report:
    subject: str
    label: str
    latitude: float
    longitude: float
    day: date
    reporter: str


def write_season(folder: Path, last_day: date, photo_weeks: int, seed: int) -> tuple[Path, Path]:
    """Writes the season's photos and two tables, and returns the tables' paths. The first is a
    history that comes with labels, and the second lists the photos of the last `photo_weeks`."""
    random = np.random.default_rng(seed)
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    history: list[Sequence[object]] = [(*_COLUMNS, "label")]
    photos: list[Sequence[object]] = [(*_COLUMNS, "photo")]
    last_history_day = last_day - timedelta(weeks=photo_weeks)
    for number, report in enumerate(_random_reports(last_day, random, _photo_rates), start=1):
        facts = f"r{number}", report.latitude, report.longitude, report.day, report.reporter, ""
        if report.day > last_history_day:
            photos += [(*facts, photo) for photo in _write_photos(folder, number, report, random)]
        elif report.subject != "irrelevant":
            history.append((*facts, report.label + (" bite" if report.subject == "skin" else "")))
    for number, report in enumerate(
        _random_reports(last_day, random, lambda *_: _RATES_WITHOUT_PHOTO), start=1
    ):
        facts = (
            f"t{number}",
            report.latitude,
            report.longitude,
            report.day,
            report.reporter,
            report.subject,
        )
        (photos if report.day > last_history_day else history).append((*facts, ""))
    return _write_table(folder / "history.csv", history), _write_table(
        folder / "photos.csv", photos
    )


def _write_table(path: Path, rows: list[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def _random_reports(
    last_day: date,
    random: np.random.Generator,
    rates_at: Callable[..., dict[tuple[str, str], float]],
) -> Iterator[_Report]:
    """Yields the season's reports, week by week and region by region. `rates_at` gives the rate of
    each subject and label in a region and week, as a multiple of `REGION_REPORTS_A_WEEK`."""
    regions = world_regions().drop_columns("geometry").filter(pc.field("wider_area") == COUNTRY)
    for weeks_ago in reversed(range(WEEKS)):
        for number, region in enumerate(regions.to_pylist()):
            rates = rates_at(region["name"], region["latitude"], region["longitude"], weeks_ago)
            for (subject, label), rate in rates.items():
                for _ in range(random.poisson(rate * REGION_REPORTS_A_WEEK)):
                    # The outbreak is in one village, whose people are new to the programme.
                    is_local = label == "aedes" and _has_outbreak(region["name"], weeks_ago)
                    reach, people = (0.015, "villager") if is_local else (0.1, "volunteer")
                    north, east = random.uniform(-reach, reach, 2).tolist()
                    yield _Report(
                        subject,
                        label,
                        round(region["latitude"] + north, 3),
                        round(region["longitude"] + east, 3),
                        last_day - timedelta(weeks=weeks_ago, days=int(random.integers(7))),
                        f"{people}-{number}-{random.integers(60)}",
                    )


def _has_outbreak(region: str, weeks_ago: int) -> bool:
    return region == OUTBREAK and weeks_ago < OUTBREAK_WEEKS


def _photo_rates(
    name: str, north: float, east: float, weeks_ago: int
) -> dict[tuple[str, str], float]:
    """Returns how often each subject and label is photographed in a region and week. Each vector is
    commonest in one part of the country, and `OUTBREAK` has many Aedes in the last two weeks."""

    def nearness_to(latitude: float, longitude: float, reach: float) -> float:
        """Returns 1 if the region is at this point, and fades toward 0 over `reach` degrees."""
        return math.exp(-((math.hypot(north - latitude, east - longitude) / reach) ** 2))

    # The season peaks now, and peaked lower a year ago.
    peaks = (
        height * math.exp(-(((weeks_ago - at) / 14) ** 2)) for at, height in ((0, 0.75), (52, 0.4))
    )
    season = 0.25 + sum(peaks)
    outbreak = 2.0 if _has_outbreak(name, weeks_ago) else 0
    return {
        ("insect", "aedes"): season * (0.03 + 0.75 * nearness_to(-21, -46, 9)) + outbreak,
        ("insect", "anopheles"): season * 0.7 * nearness_to(-4, -62, 11),
        ("insect", "culex"): 0.15 + 0.3 * nearness_to(-6, -39, 9),
        ("insect", "tick"): 0.03 + 0.4 * nearness_to(-28, -52, 6),
        ("insect", "other_insect"): 0.25,
        ("skin", "mosquito"): 0.05,
        ("skin", "bed_bug"): 0.02,
        ("skin", "tick"): 0.02,
        ("irrelevant", "other"): 0.04,
    }


def _write_photos(
    folder: Path, number: int, report: _Report, random: np.random.Generator
) -> list[str]:
    """Draws a report's photo, now and then with a mishap such as a copy or a blur, and returns the
    paths to list for it. Each file's name says which mishap it had."""
    image = Image.fromarray(draw(report.subject, report.label, random))
    mishap = random.choice([*MISHAPS, "none"], p=[*MISHAPS.values(), 1 - sum(MISHAPS.values())])
    original = _jpeg(image)
    files: dict[str, bytes | None]
    match mishap:
        case "copy":
            files = {"": original, "-copy": original}
        case "turned_copy":
            smaller = image.transpose(Image.Transpose.ROTATE_90).resize((140, 140))
            files = {"": original, "-turned-copy": _jpeg(smaller)}
        case "blurred":
            files = {"-blurred": _jpeg(image.filter(ImageFilter.GaussianBlur(7)))}
        case "truncated":
            files = {"-truncated": original[: len(original) // 2]}
        case "missing":
            files = {"-missing": None}
        case _:
            files = {"": original}
    paths = [f"photos/{number}-{report.subject}-{report.label}{suffix}.jpg" for suffix in files]
    for path, content in zip(paths, files.values(), strict=True):
        if content:
            (folder / path).write_bytes(content)
    return paths


def _jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=88)
    return buffer.getvalue()
