"""Reads the user's table of temperatures, and refuses degrees that can't be Celsius."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bitesurv.settings.tables import TableSource
from bitesurv.surveillance.user_tables import precedence
from bitesurv.surveillance.user_tables.clues import Clue
from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.surveillance.user_tables.precedence import TemperatureRow
from bitesurv.surveillance.user_tables.table_reader import (
    DATE,
    YEAR,
    TableReader,
    days_covered,
    time_clues,
)
from bitesurv.tabular import Column
from bitesurv.tabular.spans import SPAN, months_without_year

_MEAN = ("temperature", "temp", "tavg", "tmean", "mean_temperature")


def _in_any_unit(*headers: str) -> tuple[str, ...]:
    return tuple(f"{header}{unit}" for header in headers for unit in ("", "_c", "_f", "_k"))


def _extreme(which: str) -> Column:
    headers = (f"t{which}", f"{which}_temp", f"temp_{which}", f"{which}_temperature")
    known = (f"temperature_{which}", *headers, f"temperature_2m_{which}", f"t2m_{which}")
    return Column(f"temperature_{which}", fallbacks=_in_any_unit(*known))


_DEGREES = (
    Column(
        "temperature",
        (*_MEAN, "temperature_c", "temp_c"),
        fallbacks=_in_any_unit("temperature_2m_mean", "t2m", "mean_temp", "avg_temp"),
    ),
    Column("temperature_f", tuple(f"{name}_f" for name in _MEAN)),
    _extreme("min"),
    _extreme("max"),
)
_NAMES = [column.name for column in _DEGREES]

# Each unit has its value at 0 °C, and its degrees in one degree Celsius.
_UNITS = {"C": (0, 1), "F": (32, 1.8), "K": (273.15, 1), "tenths of C": (0, 10)}
_UNIT_WORDS = {unit: unit for unit in _UNITS} | {"celsius": "C", "fahrenheit": "F", "kelvin": "K"}
_UNIT_IN_HEADER = re.compile(r"(?:[\W_]|deg)(?:([cfk])|(c)elsius|(f)ahrenheit|(k)elvin)\W*$", re.I)
_COLDEST, _HOTTEST = -70, 50
_HOTTEST_HOUR = 60

# These are about the warmest monthly means on Earth at each latitude, in midwinter and midsummer.
_LATITUDES = (0, 15, 25, 30, 35, 40, 45, 50, 60, 70, 90)
_WARMEST_WINTER = (34, 32, 25, 21, 17, 15, 12, 10, 7, 3, -5)
_WARMEST_SUMMER = (34, 41, 41, 41, 41, 35, 31, 28, 23, 18, 8)
_MONTHS_MARGIN, _DAYS_MARGIN = 3, 7


def read_temperatures(reader: TableReader, source: TableSource) -> pa.Table:
    """Reads mean temperatures into °C, by region and span of days. Some may be monthly normals."""
    own = reader.open(
        "temperatures", source, [*SPAN, *_DEGREES, Column("unit", ("units",))], *_NAMES
    )
    has_mean = own.has("temperature_f") or own.has("temperature_min", "temperature_max")
    mean = [] if has_mean else [Clue("temperature", "temp|^t(?:avg|med|mean|m|g)$")]
    table, months = own.table, months_without_year(own.table)
    has_only_normals = bool(months) and all(months)
    if has_only_normals:
        reader.check(own, *(replace(clue, required=False) for clue in (YEAR, DATE)), *mean)
    else:
        reader.check(own, *time_clues(own, *_NAMES), *mean)
    places, degrees = reader.gazetteer.locate(table), _mean_celsius(own)
    days = [month and month.first for month in months], [month and month.last for month in months]
    normals = _readings(table.rows, places, *days, degrees)
    if any(months):
        _require_twelve_months(own, normals)
        own.raise_problems()
        dated = [index for index, month in enumerate(months) if not month]
        table.take(dated)
        places, degrees = [places[at] for at in dated], [degrees[at] for at in dated]
    spans = ([], []) if has_only_normals else days_covered(own).values()
    measured = _readings(table.rows, places, *spans, degrees)
    own.raise_problems()
    readings = measured + normals
    if readings and not any(_unit_of(own, name) for name in _NAMES) and not own.has("unit"):
        _refuse_if_too_warm(own, readings, reader.gazetteer.latitudes)
    if pair := precedence.first_disagreement(measured) or precedence.first_disagreement(normals):
        reader.notify(
            f"{table.name}: rows {pair[0].row} and {pair[1].row} give {pair[0].place.name!r} "
            "two temperatures for the same days. Such rows all count, as weather stations do."
        )
    if normals:
        table.notes.append(f"{len(normals):,} rows have no year, and count as monthly normals.")
    means = [reading.celsius for reading in readings] or [0]
    total = f"mean {np.mean(means):.1f} °C, from {min(means):.1f} to {max(means):.1f}"
    rows = pa.concat_tables(
        precedence.temperatures(each, are_normals=each is normals) for each in (measured, normals)
    )
    return reader.tell(own, rows, [reading.row for reading in readings], total)


def _readings(*columns: Sequence[Any]) -> list[TemperatureRow]:
    """Joins the columns of `TemperatureRow` into rows, and leaves out any that lack a value."""
    return [TemperatureRow(*row) for row in zip(*columns, strict=True) if None not in row]


def _require_twelve_months(own: OwnTable, normals: Sequence[TemperatureRow]) -> None:
    """Flags a place that has normals for only some months, since their year may just be missing."""
    months: dict[str, dict[int, int]] = defaultdict(dict)
    for normal in normals:
        months[normal.place.name][normal.first_day.month] = normal.row
    for place, rows in months.items():
        if len(rows) < 12:
            fault = f"has {len(rows)} months without a year. Give the year, or twelve normals"
            own.table.flag(min(rows.values()), "month", place, fault)


def _mean_celsius(own: OwnTable) -> list[float | None]:
    """Returns each row's mean. Where it has none, that is halfway between its extremes."""
    mean, mean_f, lowest, highest = (np.array(_celsius(own, name), float) for name in _NAMES)
    given = np.where(np.isnan(mean), mean_f, mean)
    filled = np.where(np.isnan(given), (lowest + highest) / 2, given)
    if halfway := np.isnan(given).sum() - np.isnan(filled).sum():
        own.table.notes.append(f"In {halfway:,} rows the mean is halfway from minimum to maximum.")
    return [None if np.isnan(value) else value for value in filled.tolist()]


def _celsius(own: OwnTable, column: str) -> list[float | None]:
    """Returns a column in °C, and refuses a value that no place has."""
    table, converted = own.table, list[float | None]()
    units = table.choices("unit", _UNIT_WORDS) if own.has(column) else [None] * len(table)
    usual = _unit_of(own, column) or "C"
    hottest = _HOTTEST_HOUR if column == "temperature_max" else _HOTTEST
    for row, value, unit in zip(table.rows, own.measures(column, -999, 999), units, strict=True):
        zero, scale = _UNITS[unit or usual]
        converted.append(celsius := None if value is None else (value - zero) / scale)
        if value is not None and celsius is not None and not _COLDEST <= celsius <= hottest:
            fault = f"is no temperature in {unit or usual}"
            if not (unit or _unit_of(own, column)):
                raise _unit_refusal(own, f"row {row}: {table.headers[column]}: {value:g} {fault}.")
            table.flag(row, column, f"{value:g}", fault)
    return converted


def _unit_of(own: OwnTable, column: str) -> str | None:
    """Returns the unit that a column's header states, if it does."""
    if column == "temperature_f" and own.has(column):
        return "F"
    match = _UNIT_IN_HEADER.search(own.table.headers.get(column, ""))
    return match and "".join(match.groups("")).upper()


def _refuse_if_too_warm(
    own: OwnTable, readings: Sequence[TemperatureRow], latitudes: dict[str, float]
) -> None:
    """Refuses a table in which some month of the year is warmer than its latitude ever gets."""
    latitude = np.array([latitudes.get(each.place.name, 0) for each in readings])
    first, last = np.array([(r.first_day.toordinal(), r.last_day.toordinal()) for r in readings]).T
    # The ordinal 20 is in late January, the coldest time of the northern year.
    years = ((first + last) / 2 - 20) / 365.2425
    summer = (1 - np.cos(2 * np.pi * years) * np.where(latitude < 0, -1, 1)) / 2
    ends = [np.interp(abs(latitude), _LATITUDES, by) for by in (_WARMEST_WINTER, _WARMEST_SUMMER)]
    excess = np.array([each.celsius for each in readings]) - ends[0] - summer * (ends[1] - ends[0])
    months = np.array([each.first_day.month for each in readings])
    for month in np.unique(months):
        chosen = np.flatnonzero(months == month)
        days = np.unique(first[chosen]).size * np.mean(last[chosen] - first[chosen] + 1)
        if np.median(excess[chosen]) > _MONTHS_MARGIN + _DAYS_MARGIN / days**0.5:
            worst = readings[chosen[excess[chosen].argmax()]]
            raise _unit_refusal(
                own,
                f"row {worst.row} gives {worst.place.name} {worst.celsius:g} °C in "
                f"{worst.first_day:%B}, which is too warm for that place and month.",
            )


def _unit_refusal(own: OwnTable, cause: str) -> Exception:
    units = ", ".join(f'"{unit}"' for unit in _UNITS)
    return own.refusal(f"{cause} Give its unit, which is one of {units}.", fixed={"unit": "F"})
