"""Which columns of a polygon file hold a region's name, code, wider area and population."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bitesurv.errors import InputError
from bitesurv.settings.surveillance import RegionSettings

# Patterns for a header, best first. Users' tables and alert ids hold the regions' names, so a
# change here must not rename the regions of a file that is already read rightly.
_NAMES = ["region", "name|region_name"]
_OTHER_NAMES = ["name_latn|shapename|nombre|nom|nome", ".*name.*"]
_CODES = "code|region_id|id|geoid|nuts_id|shapeid|iso_3166_2|natcode"
_OTHER_CODES = "(?!cntr).*(_id|code)"
_AREAS = ["wider_area", "stusps|statefp|state|country|cntr_code|admin"]
_COUNTRY = "shapegroup"  # of geoBoundaries
_POPULATION = "population|pop|pop_est|pop_[0-9]{4}"

# GADM and HDX have columns for each level, from the country's (0) down to the region's own.
_LEVEL_NAMES = [
    "name_{n}|adm{n}_(en|name)",
    "admin{n}(ref)?name.*",
    "adm{n}_(fr|es|pt)",
    "adm{n}_(?!id|sr)[a-z][a-z]|adm{n}_(name[0-9]|ref|ref_name)",
]
_LEVEL_CODES = "gid_{n}|adm{n}_p?code|admin{n}pcode?"  # a shapefile cuts headers at ten letters


@dataclass(frozen=True)
class BoundaryColumns:
    name: str | None
    code: str | None
    wider_area: str | None
    population: str | None
    qualifiers: list[str]
    """Added in brackets, one after another, to a name that several regions share."""
    code_is_sure: bool
    """Features with one name and code are one region, whatever their other columns say."""

    def __str__(self) -> str:
        roles = {
            "named by": self.name or self.code,
            "code": self.code,
            "wider area": self.wider_area,
            "population": self.population,
        }
        used = [f"{role} {column!r}" for role, column in roles.items() if column]
        return ", ".join(used) or "numbered, as the file has no names"


@dataclass(frozen=True)
class _Level:
    name: str | None
    code: str | None


def choose_columns(cells: pd.DataFrame, path: Path, settings: RegionSettings) -> BoundaryColumns:
    """The settings' columns, or else the usual ones. Raises `InputError` where that is a guess."""
    for given in (settings.name_column, settings.code_column, settings.area_column):
        if given and given not in cells:
            raise InputError(f"{path} has no column {given!r}. It has: {', '.join(cells)}.")
    levels = _levels(cells)
    name = settings.name_column or _name(cells, levels, path)
    own = next((level for level in levels if level.name == name), None)
    # Provinces, to be joined from a file of districts, have a code of their own.
    of_a_higher_level = own.code if own and own != levels[0] else None
    code = settings.code_column or of_a_higher_level or _first(cells, _CODES)
    code = code or (own.code if own else None) or _first(cells, _OTHER_CODES)
    if name is None and code is None and len(cells.columns) > 1:
        raise _ask_for_name(path, list(cells))
    if name is None and code is None:
        name = next(iter(cells), None)

    above = next((level.name for level in levels[levels.index(own) + 1 :]), None) if own else None
    area = settings.area_column or _first(cells, *_AREAS)
    qualifiers = [area, code]
    if code and code.lower().startswith("gid_") and not settings.code_column:
        # GADM's codes mean nothing to a reader, and nor does a file's only country.
        qualifiers = [area if area and cells[area].nunique() > 1 else None, above, code]
    return BoundaryColumns(
        name,
        code,
        area or above or _first(cells, _COUNTRY),
        _first(cells, _POPULATION),
        list(dict.fromkeys(filter(None, qualifiers))),
        code_is_sure=bool(settings.code_column or (own and code and code == own.code)),
    )


def _levels(cells: pd.DataFrame) -> list[_Level]:
    """The deepest first."""
    levels = []
    for n in range(5, -1, -1):
        name = _first(cells, *(pattern.format(n=n) for pattern in _LEVEL_NAMES))
        code = _first(cells, _LEVEL_CODES.format(n=n))
        if name or code:
            levels.append(_Level(name or (_first(cells, "country") if n == 0 else None), code))
    if levels and all("0" in f"{level.name}{level.code}" for level in levels):
        # A country's columns alone are often a part of some other layout.
        return levels if levels[0].code and cells[levels[0].code].is_unique else []
    return levels


def _name(cells: pd.DataFrame, levels: list[_Level], path: Path) -> str | None:
    usual = _matching(cells, *_NAMES)
    if usual and cells[usual[0]].is_unique:
        return usual[0]
    of_levels = {level.name for level in levels}
    others = [c for c in _matching(cells, *_OTHER_NAMES) if c not in of_levels]
    others = [c for c in others if not (levels and re.search("[0-9]", c))]  # a level's other names
    # A repeated `region` is a level above, if anything else names the features.
    name = _first(cells, _NAMES[1]) or next(iter([*others, *usual]), None)
    if levels:  # they name the features, unless they only say what those lie in
        deepest = levels[0].name or levels[0].code
        rivals = [name, deepest] if name == _first(cells, _NAMES[1]) else [deepest, name]
        if max(filter(None, rivals), key=lambda column: cells[column].nunique()) == deepest:
            return levels[0].name or name
    finer = [c for c in others if name and cells[c].nunique() >= 2 * cells[name].nunique()]
    if name and finer:
        raise _ask_for_name(path, list(dict.fromkeys([*finer, name])))
    return name


def _ask_for_name(path: Path, columns: list[str]) -> InputError:
    return InputError(
        f"Can't tell which column of {path} names the regions. "
        f"Set surveillance.regions.name_column to one of: {', '.join(columns)}."
    )


def _matching(cells: pd.DataFrame, *patterns: str) -> list[str]:
    """In the order of the patterns. An empty column never matches."""
    return [
        column
        for pattern in patterns
        for column in cells.columns
        if re.fullmatch(pattern, column.strip(), re.IGNORECASE) and cells[column].notna().any()
    ]


def _first(cells: pd.DataFrame, *patterns: str) -> str | None:
    return next(iter(_matching(cells, *patterns)), None)
