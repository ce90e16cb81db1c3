"""The sentences on the outlook and on the season so far."""

import pytest

from tests.report.stores import published
from tests.surveillance.stores import report, reports, week

NAMES = ("Up", "Same", "Campaign", "Down", "New", "Keen", "Thin")
LAST_YEAR, THIS_YEAR = range(-52, -37), range(15)


@pytest.fixture(scope="module")
def two_summers(tmp_path_factory):
    rows = []
    for n in LAST_YEAR:
        rows += [x for at in (0, 1, 2, 3, 5) for x in reports(week(n), at, aedes=5, culex=5)]
    for n in THIS_YEAR:
        counts = {
            0: (12, 5),
            1: (5 + n % 2, 5),
            2: (15, 15),
            3: (1, 5),
            4: (6, 5),
            5: (5, 5),
            6: (0, 2),
        }
        rows += [x for at, (a, c) in counts.items() for x in reports(week(n), at, aedes=a, culex=c)]
    rows += [report(on=week(4), region=5, reporter="ana") for _ in range(60)]
    # The last square lies south of the equator, where a season begins in July.
    return published(
        tmp_path_factory.mktemp("summers"), rows, names=NAMES, report={"history_weeks": 15}
    )


@pytest.mark.parametrize(
    ("region", "ending"),
    [
        ("Up", "are up on last year (144 against 60 over 12 weeks, up to 25 Aug 2019)."),
        (
            "Same",
            "are about the same as last year (66 against 60 over 12 weeks, up to 25 Aug 2019).",
        ),
        ("Campaign", "but all reports changed alike, so this may be a change in reporting."),
        ("Down", "are down on last year (12 against 60 over 12 weeks, up to 25 Aug 2019)."),
        ("New", "last year, which was not covered for most of this season."),
        (
            "Keen",
            "are about the same as last year (120 against 60 over 12 weeks, up to 25 Aug 2019).",
        ),
        ("Thin", "last year, which was not covered for most of this season."),
    ],
)
def test_a_region_is_compared_with_last_year(read, two_summers, region, ending):
    assert (
        read(two_summers, f"#disease=dengue&region={region}")
        .text("#detail .season-so-far")
        .endswith(ending)
    )


def test_the_bulletin_compares_all_regions_and_follows_the_slider(visit, two_summers):
    page = visit(two_summers, "#disease=dengue")
    assert "up on last year (594 against 300 over 12 weeks" in page.text("#counts .season-so-far")
    page.choose(period=2)
    assert "(133 against 75 over 3 weeks, up to 23 Jun 2019)" in page.text("#counts .season-so-far")


def test_a_first_year_has_nothing_to_be_compared_with(read, varied):
    assert "was not covered" in read(varied, "#disease=dengue").text("#counts .season-so-far")


def test_a_southern_season_runs_through_new_year(read, tmp_path):
    weeks = [*range(-30, -14), *range(22, 38)]  # November to February, twice
    rows = [row for n in weeks for row in reports(week(n), 6, aedes=4, culex=2)]
    page = read(published(tmp_path, rows, names=NAMES), "#disease=dengue&region=Thin")
    assert "(52 against 52 over 13 weeks, up to 2 Feb 2020)" in page.text("#detail .season-so-far")


def test_the_chart_continues_into_the_outlook(visit, two_summers):
    page = visit(two_summers, "#disease=dengue&region=Up")
    (first, *_, last) = two_summers.ask(
        "select round(expected)::int, low::int, high::int from outlook "
        "where region = 'Up' and disease = 'dengue' order by periods_ahead"
    )
    assert page.text(".outlook") == (
        "For Aedes, expect about {} reports ({} to {}) in the week of 16 Sept 2019 and about {} "
        "reports ({} to {}) in the week of 7 Oct 2019: this forecasts reports, and not mosquitoes, "
        "ticks or cases."
    ).format(*first, *last)
    assert page.count("#detail polygon.band") == 1 + page.count(".line.score")
    page.choose(period=5)
    assert page.count(".outlook, .line.expected") == 0
    page.choose(period=14, region="Thin")
    assert page.text(".outlook") == (
        "There is no outlook, since it needs 10 reports of the vector in the past year."
    )
