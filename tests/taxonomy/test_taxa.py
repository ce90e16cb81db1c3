import csv
import json
import pickle
from pathlib import Path

import pytest

import bitesurv
from bitesurv.taxonomy import Taxonomy, identify

PACKAGE = Path(bitesurv.__file__).parent
TABLE = Taxonomy.bundled()
LABELS = ("aedes", "anopheles", "culex", "other_mosquito", "tick", "other_insect")


def rows_of(name):
    with (PACKAGE / "taxonomy" / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_labels_roots_and_words():
    assert TABLE.labels["insect"] == LABELS
    roots = ["Aedes", "Anopheles", "Culex", "other_mosquito", "Ixodida", "other_insect"]
    assert list(map(TABLE.root, LABELS)) == roots
    texts = ["aedes", "tick", "Phlebotominae", "Ixodes ricinus", "no such"]
    words = ["Aedes", "ticks", "sand flies", "Ixodes ricinus", "no such"]
    assert list(map(TABLE.words, texts)) == words


def test_the_bundled_rows_pass_the_checks_on_a_users_rows():
    rows = rows_of("taxa.csv")
    assert len(rows) == len(TABLE.taxa)
    assert TABLE.extended(rows).taxa == TABLE.taxa


def test_species_stand_under_their_genus_and_inherit():
    for row in TABLE.taxa.values():
        if row.rank in ("species", "complex"):
            assert row.taxon.split()[0] in TABLE.lineage(row.taxon)
        assert row.larvae_bite == (row.label == "tick") != row.summer_peak
    lineage = ["Ixodes ricinus", "Ixodes ricinus complex", "Ixodes", "Ixodidae", "Ixodida"]
    assert TABLE.lineage("Ixodes ricinus")[:5] == lineage


def test_every_species_of_the_bundled_models_is_in_the_table():
    cards = (PACKAGE / "models" / "bundled").glob("*/model.json")
    pairs = [pair for card in cards for pair in json.loads(card.read_text())["species"] if pair[1]]
    assert pairs
    for label, species in pairs:
        assert (TABLE.taxa[species].label, TABLE.taxa[species].rank) == (label, "species")


def test_diseases_point_at_taxa_and_have_whole_limits():
    rows = rows_of("diseases.csv")
    diseases = [
        "dengue",
        "chikungunya",
        "zika",
        "malaria",
        "west_nile",
        "tick_borne",
        "lyme",
        "tbe",
    ]
    assert [row["disease"] for row in rows if row["words"]] == diseases
    assert len({(row["disease"], row["taxon"]) for row in rows}) == len(rows)
    for row in rows:
        assert TABLE.taxa[row["taxon"]].label
        if any(limits := [row["min_c"], row["best_c"], row["max_c"]]):
            low, best, high = map(float, limits)
            assert low < best < high


def test_every_source_is_listed_in_the_docs():
    docs = (Path(__file__).parents[2] / "docs" / "reference" / "taxa.md").read_text(
        encoding="utf-8"
    )
    for row in rows_of("taxa.csv") + rows_of("diseases.csv"):
        for source in filter(None, row["source"].split("|")):
            assert f"| `{source}` |" in docs


def test_a_binomial_is_enough_and_the_original_is_unchanged():
    assert identify("Oc. riparius", TABLE).species is None
    table = TABLE.extended([{"taxon": " aedes  riparius", "parent": None, "label": ""}])
    row = table.taxa["Aedes riparius"]
    assert (row.rank, row.parent, row.label) == ("species", "Aedes", "aedes")
    assert identify("Oc. riparius", table).species == "Aedes riparius"
    assert identify("Oc. riparius", TABLE).species is None


@pytest.mark.parametrize(
    ("cells", "parent"),
    [
        ({"parent": "TICK"}, "Ixodida"),
        ({"parent": "hard ticks", "label": "Tick"}, "Ixodidae"),
        ({"parent": "Culicidae", "label": "other_mosquito"}, "other_mosquito"),
        ({"label": "other_insect"}, "other_insect"),
    ],
)
def test_where_a_new_genus_goes(cells, parent):
    table = TABLE.extended([{"taxon": "Novus primus"}, {"taxon": "Novus", **cells}])
    assert table.lineage("Novus primus")[:3] == ["Novus primus", "Novus", parent]
    assert table.labels == TABLE.labels


def test_a_row_overrides_cells_and_adds_names():
    cells = {"taxon": "ixodes ricinus", "common_names": "skogsflått", "summer_peak": "TRUE"}
    table = TABLE.extended([cells])
    assert table.taxa["Ixodes ricinus"].summer_peak
    assert table.taxa["Ixodes ricinus"].parent == "Ixodes ricinus complex"
    for name in ("skogsflatt", "sheep tick"):
        assert identify(name, table).species == "Ixodes ricinus"


def test_a_new_label_has_its_widest_row_as_root():
    table = TABLE.extended(
        [
            {"taxon": "Glossina morsitans", "label": "tsetse"},
            {"taxon": "Glossina", "parent": "Diptera", "label": "tsetse"},
            {"taxon": "Culiseta", "label": "culiseta"},
        ]
    )
    assert table.labels["insect"] == (*LABELS, "tsetse", "culiseta")
    assert table.root("tsetse") == identify("tsetse", table).taxon == "Glossina"
    assert identify("Cs. annulata", table).label == "culiseta"
    assert pickle.loads(pickle.dumps(table)).taxa == table.taxa


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"taxon": "Novus", "parent": "Nowhere"}, "Novus: its parent 'Nowhere' is unknown"),
        ({"taxon": "Novus", "parent": "Culicidae"}, "Novus: needs a label"),
        ({"taxon": "Novus primus"}, "Novus primus: needs a label.*no known genus"),
        ({"taxon": "Novus", "label": "New Flies"}, "Novus: .*lower_snake_case"),
        ({"taxon": "Aedes", "parent": "Aedes vexans"}, "Aedes: .*cycle"),
        ({"taxon": "Aedes", "label": "culex"}, "Aedes: .*must keep its label"),
        ({"taxon": "Aedes", "label": "novus"}, "Aedes: .*must keep its label"),
        ({"taxon": "Aedes novus", "label": "culex"}, "Aedes novus: .*aedes, not culex"),
        ({"taxon": "Aedes novus", "common_names": "Tiger mosquito"}, "novus: .*Aedes albopictus"),
        ({"taxon": "Ochlerotatus caspius"}, "Ochlerotatus caspius: .*Aedes caspius"),
        ({"taxon": "Novus", "parent": "Aedes vexans"}, "Novus: a genus cannot be under"),
        ({"taxon": "Aedes novus", "rank": "kind"}, "Aedes novus: rank 'kind'"),
        ({"taxon": "Aedes", "larvae_bite": "often"}, "Aedes: larvae_bite 'often'"),
        ({"taxon": "Aedes novus Smith 1990"}, "does not show its rank"),
        ({"parent": "Aedes"}, "no taxon"),
    ],
)
def test_a_faulty_row_is_refused_by_name(cells, message):
    with pytest.raises(ValueError, match=message):
        TABLE.extended([cells])
