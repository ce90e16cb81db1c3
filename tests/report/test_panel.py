"""A region's panel and the ranking, against the published tables."""

import csv
import math
import re

import pytest

from tests.report.stores import published
from tests.surveillance.stores import NAMES, reports, week

TIMES, MINUS = "\N{MULTIPLICATION SIGN}", "\N{MINUS SIGN}"


def numbers(text):
    return [float(x.replace(",", "")) for x in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def dengue(programme, columns, region="North", number=11):
    [row] = programme.ask(
        f"select {columns} from risk "
        f"where region = '{region}' and disease = 'dengue' and period_start = '{week(number)}'"
    )
    return row


def check_arithmetic(page):
    """Redoes each step as a reader with a calculator would, and returns the steps' values."""
    *rows, _ = page.each(
        ".steps tr",
        "x => [x.querySelector('small')?.innerHTML ?? '', x.cells[1].textContent]",
    )
    signs = {TIMES: "*", MINUS: "-", "÷": "/", "½": "0.5", "<sup>": "**(", "</sup>": ")"}
    for sum_, value in rows:
        if sum_:
            worked = eval(re.sub("|".join(signs), lambda found: signs[found[0]], sum_))
            assert worked == pytest.approx(float(value), abs=0.501 / 10 ** len(value.split(".")[1]))
    assert sum(bool(sum_) for sum_, _ in rows) >= 3
    return [numbers(value)[0] for _, value in rows]


@pytest.mark.parametrize("number", [1, 6, 11])
def test_every_number_is_the_tables_and_the_arithmetic_adds_up(read, varied, number):
    page = read(varied, "#disease=dengue")
    page.choose(period=number)
    ranking = {name.split()[0]: row for name, *row in page.table("#ranking")[1:]}
    for region in NAMES:
        page.choose(region=region)
        *score, pooled, vectors, effort, rate, level = dengue(
            varied,
            "score, score_low, score_high, pooled_reports, vector_reports, effort, rate, level",
            region,
            number,
        )
        assert page.text(".verdict").startswith(level.capitalize())
        assert numbers(page.text(".verdict")) == pytest.approx(score, abs=0.0051)
        assert numbers(" ".join(ranking[region])) == pytest.approx([*score, pooled], abs=0.0051)
        assert numbers(page.text(".reason")) == pytest.approx([vectors, 4, effort - 10], abs=0.51)
        true = varied.ask(
            f"select replace(label, '_', ' '), count(*) from encounters where region = '{region}' "
            f"and observed_on between '{week(number - 3)}' and '{week(number)}' group by 1"
        )
        mix = {name.lower(): int(count) for name, count, _ in page.table(".mix")}
        assert mix == {"aedes": 0} | {label.replace("insect", "insects"): n for label, n in true}

        raw, counted, *_, shown_score = steps = check_arithmetic(page)
        assert (raw, counted, shown_score) == pytest.approx((vectors, vectors, score[0]), abs=0.004)
        for value in (effort, rate):
            assert any(math.isclose(value, step, abs_tol=0.006) for step in steps)


def test_a_level_is_explained_in_a_few_sentences_with_the_arithmetic_folded_away(read, years):
    page = read(years, "#disease=dengue&region=North")
    assert page.text(".reason") == (
        "People sent 80 reports of Aedes in 4 weeks, where the region averages 60 insect reports "
        "of all kinds. Dengue circulates here."
    )
    assert page.each("#arithmetic", "x => x.open") == [False]
    assert check_arithmetic(page)[-1] == pytest.approx(dengue(years, "score")[0], abs=0.002)

    page.choose(disease="west_nile", region="South")
    assert "traps caught 45.0 Culex a night" in page.text(".reason")
    assert check_arithmetic(page)[:2] == [45, 0.6]


def test_cold_limits_transmission(read, years):
    page = read(years, "#disease=dengue&region=Middle")
    assert page.text(".verdict").startswith("Low: temperature limits transmission")
    assert "9 °C is cold enough to hold transmission back" in page.text(".reason")
    assert "Middle" not in page.text("#high")


def test_a_region_stands_beside_last_year_and_the_usual(read, years):
    page = read(years, "#disease=dengue&region=North")
    counts = dengue(years, "vector_reports, last_year_vector_reports, usual_vector_reports")
    assert [float(row[1]) for row in page.table(".comparison")] == pytest.approx(counts, abs=0.05)
    assert counts[:2] == (80, 20)
    for line in ("this-year", "last-year", "usual"):
        assert page.count(f"#detail polyline.{line}") == 1
    assert "Week of 19 Aug 2019: 20" in page.texts("#detail rect.rest")


def test_a_region_without_a_score_still_tells_of_its_pathogens(read, tmp_path):
    tables = {
        "cases": f"region,date,disease,cases,origin\nSouth,{week(0)},west_nile,6,local\n",
        "pathogens": "region,disease,circulates\nSouth,malaria,yes\n",
    }
    page = read(published(tmp_path, reports(aedes=9), tables=tables), "#region=South")
    for disease in ("west_nile", "dengue"):
        page.choose(disease=disease)
        assert "6 locally acquired cases of West Nile" in page.text("#panel")
        assert "Malaria circulates here" in page.text("#panel")


def test_a_vector_that_no_source_covers_has_no_count(read, tmp_path):
    programme = published(tmp_path, reports(aedes=9) + reports(week(1), culex=9))
    page = read(programme, "#disease=west_nile&period=2019-W23")
    assert page.text("#ranking") == "No source of these reports covers Culex."
    rows = csv.DictReader(page.download("csv").splitlines())
    counts = {
        row["disease"]: row["vector_reports"] for row in rows if row["period_start"] < "2019-06-04"
    }
    assert (counts["dengue"], counts.get("west_nile", "")) == ("9", "")


def test_only_a_first_year_without_temperatures_suggests_normals(read, varied, years):
    assert "Twelve monthly mean temperatures" in read(varied).text("#first-year")
    assert read(years).count("#first-year") == 0
