"""Reads the user's tables of taxa and of diseases.

If any row has a fault, the whole table is refused.
"""

import re
from collections.abc import Callable
from unicodedata import normalize

import pyarrow as pa

from bitesurv.errors import InputError
from bitesurv.settings.night import IntakeSettings
from bitesurv.settings.tables import TableSource
from bitesurv.store.record import reference_schemas
from bitesurv.surveillance.user_tables.clues import Clue, check_columns
from bitesurv.surveillance.user_tables.own_table import OwnTable
from bitesurv.tabular import Column, Table
from bitesurv.taxonomy import Identification, Taxonomy, identify

DISEASE = Column("disease", ("pathogen", "virus"))
TAXON_NAME = (
    Column(
        "taxon",
        ("species", "label", "vector", "scientific_name"),
        fallbacks=("species_name", "species_display_name", "specific_epithet"),
    ),
    Column("genus"),
)
LIMITS = (
    Column("min_c", ("tmin", "t_min"), required=False),
    Column("best_c", ("topt", "t_opt"), required=False),
    Column("max_c", ("tmax", "t_max"), required=False),
)


def taxon_clues(own: OwnTable, taxonomy: Taxonomy) -> list[Clue]:
    """Returns the clue to a table's taxa. One with only genera may still hide their species."""
    header = "species|especie|taxon|epithet"
    if own.has("genus"):
        return [Clue("taxon", header, required=False)]
    return [
        Clue("taxon", header, lambda text: identify(text, taxonomy).taxon, example="YOUR TAXON")
    ]


def identify_taxa(
    table: Table, taxonomy: Taxonomy, *, exactly: bool = False
) -> list[Identification]:
    """Returns the taxon that each row names, and flags the names that the taxonomy lacks.

    An unlisted species passes as its genus, unless `exactly` is set.
    """
    if "genus" in table.headers:
        parts = zip(table.words("genus"), table.words("taxon"), strict=True)
        table.fill("taxon", [_full_name(genus, name) for genus, name in parts])
    found, names = [], table.words("taxon")
    known = {name: identify(name, taxonomy) if name else Identification() for name in set(names)}
    for row, name in zip(table.rows, names, strict=True):
        named = known[name]
        if name and (not named.label or not named.taxon or (exactly and named.problem)):
            fault = named.problem if named.label is None else "is not in the table of taxa"
            table.flag(
                row, "taxon", name, f"{fault}. `taxa` under [surveillance.tables] adds to it"
            )
        found.append(named)
    return found


def _full_name(genus: str | None, name: str | None) -> str | None:
    """Puts the genus before a name that is only an epithet, such as "pipiens complex"."""
    if not genus or not name:
        return name or genus
    return f"{genus} {name}" if name != genus and (name.islower() or " " not in name) else name


def read_taxa(
    source: TableSource,
    settings: IntakeSettings,
    summarise: Callable[[str], object] = lambda lines: None,
) -> pa.Table:
    """Reads the user's further taxa. Raises `InputError` if they don't fit the bundled taxonomy."""
    others = (Column(name, required=False) for name in reference_schemas.TAXA.schema.names[1:])
    taxon = Column("taxon", ("name", "scientific_name"))
    own = OwnTable.open("taxa", source, settings, [taxon, *others], ["taxon"])
    check_columns(own, [Clue("taxon", "taxon|species|name")])
    table = own.table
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
    summarise(own.account(table.rows, [], f"{len(rows):,} taxa"))
    return rows


def read_diseases(
    source: TableSource,
    settings: IntakeSettings,
    taxonomy: Taxonomy,
    summarise: Callable[[str], object],
) -> pa.Table:
    """Reads which taxa carry which disease, with each one's weight and limits of temperature."""
    optional = (Column(name, required=False) for name in ("weight", "words", "synonyms"))
    columns = [DISEASE, *TAXON_NAME, *optional, *LIMITS]
    own = OwnTable.open("diseases", source, settings, columns, ["disease"])
    check_columns(own, [Clue("disease", "disease|virus"), *taxon_clues(own, taxonomy)])
    table = own.table
    taxa = identify_taxa(table, taxonomy, exactly=True)
    table.require("disease", "taxon")
    limits = zip(*(table.numbers(column.name, -10, 50) for column in LIMITS), strict=True)

    rows = {}
    for row, name, found, weight, degrees, words, synonyms in zip(
        table.rows,
        table.words("disease"),
        taxa,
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
        raise InputError(f"{table.name} names no vector. It needs a row with a weight above 0.")
    summarise(own.account(table.rows, [], f"{len({disease for disease, _ in rows}):,} diseases"))
    return reference_schemas.DISEASES.rows(rows.values())
