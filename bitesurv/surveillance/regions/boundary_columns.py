"""Chooses the columns of a polygon file that hold a region's name, code, area and population.

The area is the wider one that the region lies in, such as its country.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bitesurv.errors import InputError
from bitesurv.settings.surveillance import RegionSettings

# These are patterns for headers, best first. Users' tables and alert ids hold the regions' names,
# so a change here must not rename the regions of a file that is already read rightly.
_NAMES = ["region", "name|region_name"]
_OTHER_NAMES = ["name_latn|shapename|nombre|nom|nome", ".*name.*"]
_CODES = "code|region_id|id|geoid|nuts_id|shapeid|iso_3166_2|natcode"
_OTHER_CODES = "(?!cntr).*(_id|code)"
_AREAS = ["wider_area", "stusps|statefp|state|country|cntr_code|admin"]
_COUNTRY = "shapegroup"  # Files from geoBoundaries have the country in this column.
_LEVEL = "levl_code|stat_levl_|(adm(in)?_?)?level"
_POPULATION = "population|pop|pop_est|pop_[0-9]{4}"

# GADM and HDX have columns for each level, from the country's (0) down to the region's own.
_LEVEL_NAMES = [
    "name_{n}|adm{n}_(en|name)",
    "admin{n}(ref)?name.*",
    "adm{n}_(fr|es|pt)",
    "adm{n}_(?!id|sr)[a-z][a-z]|adm{n}_(name[0-9]|ref|ref_name)",
]
# The last letter is optional because a shapefile cuts headers at ten letters.
_LEVEL_CODES = "gid_{n}|adm{n}_p?code|admin{n}pcode?"


@dataclass(frozen=True)
class BoundaryColumns:
    """The header of the column that has each role in a polygon file, or None if none has it."""

    name: str | None
    code: str | None
    wider_area: str | None
    population: str | None
    qualifiers: list[str]
    """These columns are added in brackets, one after another, to a name that regions share."""
    code_is_sure: bool
    """If true, features with one name and code are one region, whatever their other columns say."""

    def __str__(self) -> str:
        """Lists the chosen columns, for the summary that the user sees."""
        roles = {
            "named by": self.name or self.code,
            "code": self.code,
            "wider area": self.wider_area,
            "population": self.population,
        }
        used = [f"{role} {column!r}" for role, column in roles.items() if column]
        return ", ".join(used) or "numbered, as the file has no names"


@dataclass(frozen=True)
class _AdminLevel:
    """The columns with the names and codes of one administrative level, such as provinces."""

    name: str | None
    code: str | None


def choose_columns(
    attributes: pd.DataFrame, path: Path, settings: RegionSettings
) -> BoundaryColumns:
    """Returns the columns that the settings name, or else those with the usual headers.

    Raises `InputError` if a named column is missing, or if the column of names would be a guess.
    """
    named = settings.name_column, settings.code_column, settings.area_column
    for given in (*named, settings.population_column):
        if given and given not in attributes:
            raise InputError(f"{path} has no column {given!r}. It has: {', '.join(attributes)}.")
    levels = _admin_levels(attributes)
    name = settings.name_column or _choose_name_column(attributes, levels, path)
    own_level = next((level for level in levels if level.name == name), None)
    # If a file of districts is to be joined into provinces, the provinces' own code is used.
    higher_level_code = own_level.code if own_level and own_level != levels[0] else None
    code = settings.code_column or higher_level_code or _first_matching_column(attributes, _CODES)
    code = (
        code
        or (own_level.code if own_level else None)
        or _first_matching_column(attributes, _OTHER_CODES)
    )
    if name is None and code is None and len(attributes.columns) > 1:
        raise _ask_for_name(path, list(attributes))
    if name is None and code is None:
        name = next(iter(attributes), None)

    above = (
        next((level.name for level in levels[levels.index(own_level) + 1 :]), None)
        if own_level
        else None
    )
    area = settings.area_column or _first_matching_column(attributes, *_AREAS)
    qualifiers = [area, code]
    if code and code.lower().startswith("gid_") and not settings.code_column:
        # GADM's codes mean nothing to a reader, so the level above is tried before them. A file's
        # only country tells no regions apart, so it is left out.
        qualifiers = [area if area and attributes[area].nunique() > 1 else None, above, code]
    return BoundaryColumns(
        name,
        code,
        area or above or _first_matching_column(attributes, _COUNTRY),
        settings.population_column or _first_matching_column(attributes, _POPULATION),
        list(dict.fromkeys(filter(None, qualifiers))),
        code_is_sure=bool(settings.code_column or (own_level and code and code == own_level.code)),
    )


def depths(attributes: pd.DataFrame) -> pd.Series:
    """Returns how deep each feature lies in a file of nested levels, by its level or its code."""
    if level := _first_matching_column(attributes, _LEVEL):
        return pd.to_numeric(attributes[level].astype(str).str.extract(r"(\d+)")[0]).fillna(0)
    code = _first_matching_column(attributes, _CODES)
    return attributes[code].map(str).str.len() if code else pd.Series(0, attributes.index)


def _admin_levels(attributes: pd.DataFrame) -> list[_AdminLevel]:
    """Returns the administrative levels that the file has columns for, the finest first."""
    levels = []
    for n in range(5, -1, -1):
        name = _first_matching_column(
            attributes, *(pattern.format(n=n) for pattern in _LEVEL_NAMES)
        )
        code = _first_matching_column(attributes, _LEVEL_CODES.format(n=n))
        if name or code:
            levels.append(
                _AdminLevel(
                    name or (_first_matching_column(attributes, "country") if n == 0 else None),
                    code,
                )
            )
    if levels and all("0" in f"{level.name}{level.code}" for level in levels):
        # Files of other layouts often have a country's columns too. So where there are no others,
        # they count as a level only if each feature has its own country code.
        return levels if levels[0].code and attributes[levels[0].code].is_unique else []
    return levels


def _choose_name_column(
    attributes: pd.DataFrame, levels: list[_AdminLevel], path: Path
) -> str | None:
    """Chooses the column that names the regions, or returns None if no header suggests one.

    Raises `InputError` if another column of names divides the features much more finely.
    """
    usual = _matching_columns(attributes, *_NAMES)
    if usual and attributes[usual[0]].is_unique:
        return usual[0]
    of_levels = {level.name for level in levels}
    others = [c for c in _matching_columns(attributes, *_OTHER_NAMES) if c not in of_levels]
    # In a file with levels, a header with a digit holds a level's alternative names.
    others = [c for c in others if not (levels and re.search("[0-9]", c))]
    # A column `region` with repeated values is taken for a wider area, if any other column names
    # the features.
    name = _first_matching_column(attributes, _NAMES[1]) or next(iter([*others, *usual]), None)
    if levels:  # The finest level names the features, unless it only says which area they lie in.
        deepest = levels[0].name or levels[0].code
        rivals = (
            [name, deepest]
            if name == _first_matching_column(attributes, _NAMES[1])
            else [deepest, name]
        )
        if max(filter(None, rivals), key=lambda column: attributes[column].nunique()) == deepest:
            return levels[0].name or name
    finer = [
        c for c in others if name and attributes[c].nunique() >= 2 * attributes[name].nunique()
    ]
    if name and finer:
        raise _ask_for_name(path, list(dict.fromkeys([*finer, name])))
    return name


def _ask_for_name(path: Path, columns: list[str]) -> InputError:
    """Returns the error that asks the user which of these columns names the regions."""
    return InputError(
        f"Can't tell which column of {path} names the regions. "
        f"Set surveillance.regions.name_column to one of: {', '.join(columns)}."
    )


def _matching_columns(attributes: pd.DataFrame, *patterns: str) -> list[str]:
    """Returns the non-empty columns whose headers match a pattern, in the order of the patterns."""
    return [
        column
        for pattern in patterns
        for column in attributes.columns
        if re.fullmatch(pattern, column.strip(), re.IGNORECASE) and attributes[column].notna().any()
    ]


def _first_matching_column(attributes: pd.DataFrame, *patterns: str) -> str | None:
    return next(iter(_matching_columns(attributes, *patterns)), None)
