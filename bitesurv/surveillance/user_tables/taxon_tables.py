"""Reads the user's tables of taxa and of diseases.

If any row has a fault, the whole table is refused.
"""

import re
from pathlib import Path
from unicodedata import normalize

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings.night import IntakeSettings
from bitesurv.store.record import reference_schemas
from bitesurv.tabular import Column, Table, read_table
from bitesurv.taxonomy import Identification, Taxonomy, identify

DISEASE = Column("disease", ("pathogen", "virus"))
TAXON = Column("taxon", ("species", "label", "vector", "genus", "scientific_name"))
LIMITS = (
    Column("min_c", ("tmin", "t_min"), required=False),
    Column("best_c", ("topt", "t_opt"), required=False),
    Column("max_c", ("tmax", "t_max"), required=False),
)


def identify_taxa(
    table: Table, taxonomy: Taxonomy, *, exactly: bool = False
) -> list[Identification]:
    """Returns the taxon that each row names, and flags the names that the taxonomy lacks.

    An unlisted species passes as its genus, unless `exactly` is set.
    """
    found = []
    for row, name in zip(table.rows, table.words("taxon"), strict=True):
        named = identify(name, taxonomy) if name else Identification()
        if name and (not named.label or not named.taxon or (exactly and named.problem)):
            fault = named.problem if named.label is None else "is not in the table of taxa"
            table.flag(
                row, "taxon", name, f"{fault}. `taxa` under [surveillance.tables] adds to it"
            )
        found.append(named)
    return found


def read_taxa(path: Path, settings: IntakeSettings) -> pa.Table:
    """Reads the user's further taxa. Raises `InputError` if they don't fit the bundled taxonomy."""
    others = (Column(name, required=False) for name in reference_schemas.TAXA.schema.names[1:])
    table = read_table(path, [Column("taxon", ("name", "scientific_name")), *others], settings)
    table.require("taxon")
    table.raise_problems()
    columns = {
        # Names that are pasted from a page hold no-break spaces.
        name: [text and " ".join(normalize("NFKC", text).split()) for text in table.words(name)]
        for name in reference_schemas.TAXA.schema.names
    }
    rows = pa.table(columns, reference_schemas.TAXA.schema)
    try:
        Taxonomy.bundled().extended(rows.to_pylist())
    except ValueError as error:
        raise InputError(f"Can't use {table.name}: {error}.") from error
    return rows


def read_diseases(path: Path, settings: IntakeSettings, taxonomy: Taxonomy) -> pa.Table:
    """Reads which taxa carry which disease, with each one's weight and limits of temperature."""
    optional = (Column(name, required=False) for name in ("weight", "words", "synonyms"))
    table = read_table(path, [DISEASE, TAXON, *optional, *LIMITS], settings)
    table.require("disease", "taxon")
    limits = zip(*(table.numbers(column.name, -10, 50) for column in LIMITS), strict=True)

    rows = {}
    for row, name, found, weight, degrees, words, synonyms in zip(
        table.rows,
        table.words("disease"),
        identify_taxa(table, taxonomy, exactly=True),
        table.numbers("weight", 0, 1),
        limits,
        table.words("words"),
        table.words("synonyms"),
        strict=True,
    ):
        disease = "_".join(re.findall(r"[^\s_.-]+", normalize("NFKC", name or "").casefold()))
        given = [value for value in degrees if value is not None]
        if given and (len(given) < len(LIMITS) or given != sorted(set(given))):
            table.flag(row, "best_c", degrees[1] or "", "must lie between min_c and max_c")
        if found.taxon and (disease, found.taxon) in rows:
            table.flag(row, "taxon", found.taxon, f"is listed twice for {disease}")
        rows[disease, found.taxon] = {
            "disease": disease,
            "taxon": found.taxon,
            "weight": 1 if weight is None else weight,
            **{column.name: value for column, value in zip(LIMITS, degrees, strict=True)},
            "words": words,
            "synonyms": synonyms,
        }
    table.raise_problems()
    if not any(row["weight"] for row in rows.values()):
        raise InputError(f"{path} names no vector. It needs a row with a weight above 0.")
    return reference_schemas.DISEASES.rows(rows.values())
