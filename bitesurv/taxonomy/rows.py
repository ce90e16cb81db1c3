"""Indexes the names in the table of taxa, and merges a user's rows with the bundled ones."""

import re
from collections.abc import Iterable, Mapping

from bitesurv.taxonomy.words import key, singular

# The ranks go from widest to narrowest. A catch-all of rank `label` can stand at any height.
RANKS = (
    *("label", "phylum", "class", "subclass", "superorder", "order", "suborder", "infraorder"),
    *("superfamily", "family", "subfamily", "tribe", "genus", "complex", "species"),
)
_RANK_OF_SHAPE = {
    r"\w+ .*(/.*| complex| group| sl)": "complex",
    r"[a-z]+ [a-z]+": "species",
    r"[a-z]+idae": "family",
    r"[a-z]+inae": "subfamily",
    r"[a-z]+ini": "tribe",
    r"[a-z]+": "genus",
}
BOOLEAN_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

Row = dict[str, str]  # a row holds only its non-empty cells


class NameIndex:
    """Maps every name of every taxon to that taxon. A name of two taxa raises `ValueError`."""

    def __init__(self, rows: Mapping[str, Row]) -> None:
        self.scientific: dict[str, str] = {}
        self.common: dict[str, str] = {}
        self.abbreviations: dict[str, str] = {}
        claimed: dict[str, str] = {}
        for taxon, row in rows.items():
            common = [*list_in_cell(row, "common_names"), *list_in_cell(row, "words")]
            if "label" in row:
                common.append(row["label"])
            for name in (taxon, *list_in_cell(row, "synonyms")):
                if name.endswith(".") and name[:-1].isalpha():
                    register_name(self.abbreviations, key(name), taxon)
                elif row["rank"] == "label":
                    common.append(name)
                else:
                    self.scientific[register_name(claimed, key(name), taxon)] = taxon
            for name in common:
                register_name(
                    self.common, singular(register_name(claimed, key(name), taxon)), taxon
                )

    def find(self, name: str) -> str | None:
        """Returns the taxon with this scientific, common or abbreviated name, or None."""
        name = key(name)
        found = self.scientific.get(name) or self.common.get(singular(name))
        return found or self.abbreviations.get(name)


def register_name(names: dict[str, str], name: str, taxon: str) -> str:
    """Records that a name means a taxon, and returns the name. No other taxon may have it."""
    if names.setdefault(name, taxon) != taxon:
        raise ValueError(f"{taxon}: the name {name!r} also belongs to {names[name]}")
    return name


def filled_cells(row: Mapping[str, str | None]) -> Row:
    """Returns a row's non-empty cells, with their white space tidied."""
    return {column: " ".join(cell.split()) for column, cell in row.items() if cell and cell.strip()}


def list_in_cell(row: Row, column: str) -> tuple[str, ...]:
    """Returns the distinct entries of a cell that separates them with `|`."""
    if column not in row:
        return ()
    return tuple(dict.fromkeys(filter(None, map(str.strip, row[column].split("|")))))


def lineage_of(taxon: str, rows: Mapping[str, Row]) -> list[str]:
    """Returns the taxon and its ancestors, upwards. Raises `ValueError` if they form a cycle."""
    lineage = [taxon]
    while parent := rows[lineage[-1]].get("parent"):
        if parent in lineage:
            cycle = [*lineage[lineage.index(parent) :], parent]
            raise ValueError(f"{parent}: its parents form a cycle, {' > '.join(cycle)}")
        lineage.append(parent)
    return lineage


def inherited_cells(taxon: str, rows: Mapping[str, Row]) -> Row:
    """Returns a taxon's cells, with each empty one taken from the nearest ancestor that has it."""
    cells: Row = {}
    for name in reversed(lineage_of(taxon, rows)):
        cells |= rows[name]
    return cells


def extend(
    rows: Mapping[str, Row], roots: Mapping[str, str], added: Iterable[Mapping[str, str | None]]
) -> tuple[dict[str, Row], dict[str, str]]:
    """Returns the rows with the added ones merged in, and the root (widest taxon) of each label.

    A row that doesn't fit raises `ValueError`.
    """
    table, roots = {name: dict(row) for name, row in rows.items()}, dict(roots)
    given = _merge(table, added)
    # The widest taxa go first, so that a new label's root is the widest row that has it.
    order = sorted(given, key=lambda name: RANKS.index(table[name]["rank"]))
    for name in order:
        if (label := given[name].get("label")) and label not in roots:
            if "label" in table[name]:
                raise ValueError(f"{name}: the root of {table[name]['label']} must keep its label")
            roots[label], table[name]["label"] = name, label
    names = NameIndex(table)
    for name in order:
        row = table[name]
        if "parent" in given[name]:
            if not (parent := names.find(row["parent"])):
                raise ValueError(f"{name}: its parent {row['parent']!r} is unknown")
            row["parent"] = parent
        elif row["rank"] in ("species", "complex") and (genus := names.find(name.split()[0])):
            row.setdefault("parent", genus)
    for name in order:
        if (label := given[name].get("label")) and roots[label] != name:
            _move_to_label(table, name, roots[label], "parent" in given[name])
    for name in table:
        _check_label_and_rank(table, name)
    return table, roots


def _merge(table: dict[str, Row], added: Iterable[Mapping[str, str | None]]) -> dict[str, Row]:
    """Writes the added rows into the table, all but their labels.

    Returns the cells that each taxon was given.
    """
    spelling = {key(name): name for name in table}
    given: dict[str, Row] = {}
    for cells in map(filled_cells, added):
        if not cells:
            continue
        if not key(name := cells.pop("taxon", "")):
            raise ValueError(f"a row has no taxon: {', '.join(cells.values())}")
        for column in cells.keys() & {"rank", "larvae_bite", "summer_peak"}:
            cell = cells[column] = cells[column].casefold()
            if cell not in (allowed := RANKS if column == "rank" else BOOLEAN_WORDS):
                raise ValueError(f"{name}: {column} {cell!r} is none of {', '.join(allowed)}")
        if label := cells.get("label"):
            if any(row.get("label") == label.casefold() for row in table.values()):
                cells["label"] = label.casefold()
            elif not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", label):
                raise ValueError(f"{name}: the label {label!r} is not lower_snake_case")
        if key(name) not in spelling:
            rank = cells.get("rank") or _rank_from_name(name)
            if rank != "label":
                name = name.replace("_", " ").capitalize()
            spelling[key(name)], table[name] = name, {"taxon": name, "rank": rank}
        name = spelling[key(name)]
        given[name] = given.get(name, {}) | cells
        for column, cell in cells.items():
            if column in ("synonyms", "common_names"):
                table[name][column] = f"{table[name].get(column, '')}|{cell}"
            elif column != "label":
                table[name][column] = cell
    return given


def _rank_from_name(name: str) -> str:
    """Returns the rank that the form of a name shows, such as a family for one in -idae."""
    for shape, rank in _RANK_OF_SHAPE.items():
        if re.fullmatch(shape, key(name)):
            return rank
    raise ValueError(f"{name}: its name does not show its rank, so give one")


def _move_to_label(table: dict[str, Row], name: str, root: str, has_own_parent: bool) -> None:
    """Gives a taxon a label by making it a child of that label's root.

    Only a root holds its label itself. Raises `ValueError` if the taxon must keep another label.
    """
    row, label = table[name], table[root]["label"]
    inherited = inherited_cells(name, table).get("label")
    if inherited == label:
        return
    if "label" in row:
        raise ValueError(f"{name}: the root of {inherited} must keep its label")
    if inherited and (has_own_parent or row["rank"] in ("species", "complex")):
        raise ValueError(f"{name}: under {row['parent']} its label is {inherited}, not {label}")
    row["parent"] = root


def _check_label_and_rank(table: dict[str, Row], name: str) -> None:
    """Raises `ValueError` if a taxon lacks a label that it needs, or its parent is no wider."""
    rank, parent = table[name]["rank"], table[name].get("parent")
    has_label = "label" in inherited_cells(name, table)
    if not has_label and rank in ("label", "genus", "complex", "species"):
        cause = f"its parent {parent} has none" if parent else "it has no known genus or parent"
        raise ValueError(f"{name}: needs a label, because {cause}")
    if parent and rank != "label":
        above = table[parent]["rank"]
        if RANKS.index(above) >= RANKS.index(rank) and not above == rank == "complex":
            raise ValueError(f"{name}: a {rank} cannot be under the {above} {parent}")
