"""A source says nothing about the taxa that it would not report."""

import pytest

from bitesurv.errors import InputError
from tests.surveillance.risk.test_risk import by_region
from tests.surveillance.risk.test_vectors import named
from tests.surveillance.stores import Programme, photo, report, reports, week


def scored(ask):
    return {name for (name,) in ask("select disease from risk where score is not null")}


def test_a_feed_that_never_names_culex_has_no_west_nile_level(programme):
    rows = [row for n in range(3) for row in reports(week(n), aedes=20, other_insect=10)]
    programme.night(rows + reports(week(2), region=1, culex=3)).publish()
    assert programme.ask(
        "select level, withheld from risk where disease = 'west_nile' and region = 'North'"
    ) == [("no_score", "not_covered")] * 2 + [("low", None)]


def test_a_download_of_one_species_covers_only_its_diseases(programme):
    ask = programme.night(named("Amblyomma americanum", 30, "tick", platform="gbif")).tables()
    assert scored(ask) == {"tick_borne"}
    assert ask("select taxon from species_frequency where share is not null") == [("tick",)]


def test_the_models_mistakes_do_not_widen_a_filtered_download(programme):
    rows = [photo(label, platform="inaturalist") for label in ["aedes"] * 95 + ["culex"] * 5]
    assert scored(programme.night(rows).tables()) == {"dengue", "chikungunya", "zika"}


def test_your_own_photos_cover_every_taxon(programme):
    assert len(scored(programme.night([photo() for _ in range(30)]).tables())) == 8


def test_downloads_are_told_apart_by_country(tmp_path):
    spain, kansas = {"latitude": 41.4, "longitude": 2.1}, {"latitude": 38.5, "longitude": -98}
    rows = [report(x, platform="gbif", **at) for x, at in [("aedes", spain), ("tick", kansas)] * 9]
    assert Programme(tmp_path, None).night(rows).tables()(
        "select region, disease from risk where score >= 0 and disease in ('dengue', 'tick_borne')"
    ) == [("Barcelona, Spain", "dengue"), ("Kansas, United States of America", "tick_borne")]


@pytest.mark.parametrize(
    ("taxa", "diseases"),
    [
        (["Culex"], {"west_nile"}),
        (["mosquitoes"], {"dengue", "chikungunya", "zika", "malaria", "west_nile"}),
    ],
)
def test_a_declaration_narrows_or_widens_what_a_source_covers(programme, taxa, diseases):
    programme.night(reports(aedes=20, culex=20), surveillance={"covers": {"table": taxa}})
    assert scored(programme.tables()) == diseases


def test_a_source_that_does_not_cover_a_vector_is_not_its_effort(programme):
    rows = reports(culex=30) + reports(region=1, culex=30)
    rows += named("Aedes albopictus", 300, region=1, platform="gbif")
    scores = by_region(programme.night(rows).tables(), "score", "west_nile")
    assert scores["North"] == scores["Middle"]


def test_an_unknown_taxon_in_a_declaration_is_refused(programme):
    with pytest.raises(InputError, match=r"surveillance\.covers\.gbif: 'Aedess' is not in"):
        programme.night([], surveillance={"covers": {"gbif": ["Aedess"]}})
