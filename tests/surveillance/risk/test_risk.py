from datetime import date

import pytest

from bitesurv.errors import InputError
from bitesurv.settings import Settings
from bitesurv.surveillance.assessment import Assessor, ClassifiedReport
from bitesurv.taxonomy import Taxonomy
from tests.surveillance.stores import BATCHED, MONDAY, Programme, photo, report, reports, week

TAXA = Taxonomy.bundled().labels["insect"]
FAULTLESS = {taxon: {taxon: 5000} for taxon in TAXA}
HALF_OF_AEDES_MISSED = FAULTLESS | {"aedes": {"aedes": 2500, "culex": 1500, "uncertain": 1000}}
CASES = ("Aedes", "Culex", "One", "Four", "Keen", "Keen in a crowd", "Bites", "Japonicus", "Unsure")


def everywhere(**counts):
    return [row for region in range(3) for row in reports(region=region, **counts)]


def by_region(ask, columns, disease="dengue"):
    rows = ask(
        f"select region, {columns} from risk where disease = '{disease}' order by period_start"
    )
    return {region: values[0] if len(values) == 1 else tuple(values) for region, *values in rows}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    rows = [
        *reports(region=0, aedes=54, culex=6),
        *reports(region=1, culex=30),
        *reports(region=2, aedes=1),
        *reports(region=3, aedes=4),
        *(report("aedes", region=4, reporter="keen") for _ in range(50)),
        *(report("aedes", region=5, reporter="keen") for _ in range(50)),
        *reports(region=5, culex=20),
        *(photo("mosquito", region=6, verdict={"subject": "skin"}) for _ in range(30)),
        *(photo("tick", region=6, verdict={"subject": "skin"}) for _ in range(30)),
        *reports(region=6, other_insect=10),
        *(photo(region=7, verdict={"species": "Aedes japonicus"}) for _ in range(30)),
        *(photo(region=8, verdict={"status": "uncertain"}) for _ in range(30)),
    ]
    programme = Programme(tmp_path_factory.mktemp("cases"), CASES)
    return programme.night(rows, confusion=HALF_OF_AEDES_MISSED).tables()


def test_levels(cases):
    assert by_region(cases, "reports, level") == {
        "Aedes": (60, "high"),
        "Culex": (30, "low"),
        "One": (1, "too_few_reports"),
        "Four": (4, "too_few_reports"),
        "Keen": (50, "too_few_reports"),
        "Keen in a crowd": (70, "low"),
        "Bites": (10, "low"),
        "Japonicus": (30, "low"),
        "Unsure": (30, "too_few_reports"),
    }
    assert by_region(cases, "level", "tick_borne")["Bites"] == "low"
    assert cases("from risk where (score is null) != (level = 'too_few_reports')") == []


def test_the_score_follows_from_its_columns(cases):
    rows = cases(
        "select score, score_low, score_high, vector * season_factor from risk "
        "where score is not null"
    )
    assert len(rows) == 5 * 8
    for score, low, high, exposure in rows:
        assert 0 <= low <= score <= high <= 1
        assert score == pytest.approx(1 - 4**-exposure, abs=1e-5)


def test_frequencies_add_up_and_one_in_one_is_not_everything(cases):
    totals = cases(
        "select sum(share), sum(reports) + max(uncertain_reports) - max(total_reports) "
        "from species_frequency group by region"
    )
    assert totals == [pytest.approx((1, 0), abs=1e-5)] * len(CASES)
    [(share, low)] = cases(
        "select share, share_low from species_frequency where region = 'One' and taxon = 'aedes'"
    )
    assert low < 0.4 < share < 0.9


def test_shares_are_corrected_for_the_model_and_not_for_experts(programme):
    answers = ["aedes"] * 50 + ["culex"] * 130
    rows = [photo(label) for label in answers] + reports(region=1, aedes=50, culex=150)
    rows += [photo(verdict={"status": "uncertain"}) for _ in range(20)]
    ask = programme.night(rows, confusion=HALF_OF_AEDES_MISSED).tables()
    shares = dict(ask("select region, share from species_frequency where taxon = 'aedes'"))
    assert shares == pytest.approx({"North": 0.5, "Middle": 0.25}, abs=0.03)


def test_a_random_audit_takes_over_the_correction(programme):
    answers = ["aedes"] * 30 + ["culex"] * 30
    audited, chosen = ([photo(label, region=2) for label in answers] for _ in range(2))
    rows = [photo(label) for label in ["aedes"] * 50 + ["culex"] * 150]
    programme.night(rows + audited + chosen, confusion=FAULTLESS)
    share = "select share from species_frequency where taxon = 'aedes' and region = 'North'"
    programme.review(chosen, label="aedes", audit=False)
    assert programme.tables()(share)[0][0] == pytest.approx(0.25, abs=0.03)

    programme.review(audited, label="aedes", audit=True)
    ask = programme.tables()
    assert ask(share)[0][0] == pytest.approx(0.44, abs=0.04)
    accuracy = "select source, photos, sensitivity, precision from model_accuracy"
    assert ask(f"{accuracy} where drives_correction and taxon = 'aedes'") == [("audit", 60, 0.5, 1)]


@pytest.mark.parametrize("chosen", ["aedes", "culex", None])
def test_reviewing_only_one_of_the_models_answers_biases_no_count(programme, chosen):
    answers = {"aedes": {"aedes": 70, "culex": 10, None: 20}, "culex": {"aedes": 60, "culex": 240}}
    rows = {
        (truth, answer): [
            photo(answer or "tick", verdict={} if answer else {"status": "uncertain"})
            for _ in range(count)
        ]
        for truth, counts in answers.items()
        for answer, count in counts.items()
    }
    measured = {
        truth: {answer or "uncertain": 50 * count for answer, count in counts.items()}
        for truth, counts in answers.items()
    }
    programme.night([row for part in rows.values() for row in part], FAULTLESS | measured)
    for (truth, answer), part in rows.items():
        if answer == chosen:
            programme.review(part, label=truth)
    ask = programme.tables()
    [(share,)] = ask("select share from species_frequency where taxon = 'aedes'")
    assert share == pytest.approx(0.25, abs=0.005)
    assert by_region(ask, "vector_reports") == {"North": pytest.approx(100, abs=0.5)}


def test_vectors_that_reviewers_all_reject_count_for_nothing(programme):
    false = [photo() for _ in range(40)]
    programme.night(false + [photo("culex") for _ in range(10)], HALF_OF_AEDES_MISSED)
    assert by_region(programme.tables(), "level") == {"North": "high"}
    programme.review(false, label="other_insect")
    assert by_region(programme.tables(), "round(vector_reports), level") == {"North": (0, "low")}


def test_each_version_of_the_models_has_its_own_correction(programme):
    programme.night([photo(x) for x in ["aedes"] * 50 + ["culex"] * 130], HALF_OF_AEDES_MISSED)
    newer = {"models_version": "v2"}
    rows = [photo(x, week(8), verdict=newer) for x in ["aedes", "culex"] * 100]
    ask = programme.night(rows, FAULTLESS, "v2").tables()
    shares = ask("select share from species_frequency where taxon = 'aedes'")
    assert shares == [pytest.approx((0.5,), abs=0.03)] * 2
    assert ask("select period_start from periods where model_changed") == [(week(8),)]


def test_thin_weeks_are_pooled_and_a_gap_is_missing(programme):
    rows = [row for number in (0, 1, 2, 3, 5) for row in reports(week(number), aedes=2)]
    pooled = "select pooled_reports from risk where disease = 'dengue'"
    assert programme.night(rows).tables()(pooled) == [(2,), (4,), (6,), (8,), (6,)]
    ask = programme.night([], surveillance=BATCHED).tables()
    assert ask(
        "select period_start, reports, pooled_reports, level from risk where disease = 'dengue'"
    ) == [
        (week(0), 2, 0, "too_few_reports"),
        (week(1), 2, 4, "too_few_reports"),
        (week(2), 2, 4, "too_few_reports"),
        (week(3), 2, 8, "moderate"),
        (week(5), 2, 4, "too_few_reports"),
    ]
    assert ask("select encounters, provisional from periods offset 2") == [
        (2, False), (2, True), (None, True), (2, True)
    ]  # fmt: skip


def test_abundance_is_per_reporter_or_per_given_effort(programme):
    rows = reports(aedes=100, culex=100) + reports(region=1, aedes=200, culex=200)
    rows += [photo("mosquito", region=1, verdict={"subject": "skin"}) for _ in range(400)]
    query = "select region, abundance from species_frequency where taxon = 'aedes'"
    assert dict(programme.night(rows).tables()(query)) == pytest.approx(
        {"North": 0.5, "Middle": 0.25}, 0.02
    )
    effort = {"effort": "region,date,until,effort\nNorth,2019-06-03,2019-06-16,20\n"}
    given = dict(programme.night([], tables=effort).tables()(query))
    assert given == {"North": pytest.approx(10, 0.02), "Middle": None}


def test_temperature_follows_the_published_limits(programme):
    text = "region,date,temperature\nNorth,2019-06,25.4\nMiddle,2019-06,12\n"
    ask = programme.night(everywhere(anopheles=40), tables={"temperatures": text}).tables()
    assert by_region(ask, "temperature_factor, level", "malaria") == {
        "North": (pytest.approx(2**0.5), "high"),
        "Middle": (0, "low"),
        "South": (None, "high"),
    }
    assert set(by_region(ask, "temperature_factor", "tick_borne").values()) == {None}


def test_cold_holds_back_every_disease_of_a_vector(programme):
    text = "region,date,temperature\nNorth,2019-06,9\n"
    ask = programme.night(reports(aedes=80), tables={"temperatures": text}).tables()
    assert ask("select disease, level, temperature_c from risk where score is not null") == [
        (disease, "low", 9) for disease in ("chikungunya", "dengue", "zika")
    ]


def test_normals_stand_in_for_the_periods_without_a_measured_temperature(programme):
    normals = "".join(f"North,,{month},{month + 14}\n" for month in range(1, 13))
    text = f"region,year,month,temperature\nNorth,2019,6,30\n{normals}"
    days = (date(2019, 6, 26), date(2019, 8, 28), date(2021, 1, 27))
    rows = [row for day in days for row in reports(day, aedes=9)]
    ask = programme.night(rows, tables={"temperatures": text}).tables()
    found = ask("select round(temperature_c), from_normals from risk where disease = 'dengue'")
    assert found == [(30, False), (22, True), (15, True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("region,month,temperature\nNorth,June,20\nNorth,July,21", "2 months without a year"),
        ("region,year,month,temp\nNorth,2019,1,20\nNorth,,2,21", "1 months without a year"),
        ("region,Jahr,month,temp\nNorth,2019,1,20", "'Jahr' looks like one"),
    ],
)
def test_months_whose_year_may_only_be_missing_are_no_normals(programme, text, message):
    with pytest.raises(InputError, match=message):
        programme.night([], tables={"temperatures": text})


def test_a_level_needs_three_people_also_where_counts_are_true(programme):
    rows = [report(reporter=name, region=at) for at in (0, 1) for name in ("ana", "ben") * 3]
    ask = programme.night([*rows, report(on=week(-3), region=1)]).tables()
    assert by_region(ask, "vector_reports, withheld") == {
        "North": (6, "few_reports"),
        "Middle": (7, None),
    }


def test_only_past_local_cases_raise_the_score(programme):
    text = (
        "region,date,disease,cases,origin\n"
        "North,2018-06-20,Dengue,40,local\n"
        "Middle,2018-06-20,dengue,40,imported\n"
        "South,2019-06-20,dengue,40,local\n"
        "South,2019,dengue,400,local\n"
    )
    ask = programme.night(everywhere(aedes=5, culex=15), tables={"cases": text}).tables()
    usual = 40 / 5 * (0.75 + 0.25 * 4 / 52.18)
    assert by_region(ask, "pathogen_factor, circulates") == {
        "North": (pytest.approx((1 + usual) ** 0.25, 1e-3), True),
        "Middle": (1, None),
        "South": (1, None),
    }
    scores = by_region(ask, "score")
    assert scores["North"] > 1.5 * scores["South"]


def test_circulation_and_population(programme):
    tables = {
        "pathogens": "region,disease,status\nNorth,dengue,endemic\nMiddle,dengue,absent\n",
        "populations": "region,population\nNorth,5000000\n",
    }
    ask = programme.night(everywhere(aedes=20), tables=tables).tables()
    assert by_region(ask, "round(circulation_factor, 2), round(population_factor, 2)") == {
        "North": (1.5, 1.26),
        "Middle": (0.67, None),
        "South": (None, None),
    }


def test_the_season_is_learnt_from_earlier_years(programme):
    rows = [
        row
        for number in range(0, 140, 2)
        for row in reports(week(number), aedes=30 if week(number).month in (10, 11) else 3)
    ]
    query = "select period_start, season_factor from risk where disease = 'dengue'"
    season = dict(programme.night(rows).tables()(query))
    assert season[week(18)] == 1
    assert season[week(122)] > 1.5
    assert season[week(104)] < 0.8


def test_the_first_season_goes_by_latitude(tmp_path):
    days = (date(2019, 1, 14), date(2019, 7, 15))
    points = ({"latitude": 41.4, "longitude": 2.1}, {"latitude": -37.8, "longitude": 145})
    rows = [report(on=day, **point) for day in days for point in points]
    ask = Programme(tmp_path, None).night(rows).tables()
    assert ask(
        "select region, month(period_start) from risk where season_factor > 1.2 "
        "group by all order by all"
    ) == [
        ("Barcelona, Spain", 7),
        ("Victoria, Australia", 1),
    ]


def test_the_table_of_diseases_is_editable(programme):
    text = "disease,taxon\nZika.,Aedes aegypti\n"
    rows = [report(expert_species="Aedes aegypti") for _ in range(40)] + reports(region=1, aedes=40)
    ask = programme.night(rows, tables={"diseases": text}).tables()
    assert ask("select disease, region, level from risk order by all") == [
        ("zika", "Middle", "high"),  # no species is named there, so any may be the vector
        ("zika", "North", "high"),
    ]


def test_traps_stand_in_where_reports_are_too_few(programme):
    pools = [
        f"Middle,T{n},2019-06-04,Culex pipiens,50,{'positive' if n < 4 else 'negative'}"
        for n in range(10)
    ]
    text = "\n".join(["region,trap,date,species,count,result", *pools, "Middle,T10,2019-06-04,,0,"])
    ask = programme.night(
        reports(culex=40) + reports(region=1, culex=1), tables={"traps": text}
    ).tables()
    assert ask("select disease, trap_nights, vectors, pools, infection_rate from trap_counts") == [
        ("west_nile", 11, 500, 10, pytest.approx(1000 * (1 - 0.6 ** (1 / 50))))
    ]
    assert by_region(ask, "basis, level, circulates", "west_nile") == {
        "North": ("reports", "high", None),
        "Middle": ("traps", "high", True),
    }


def test_an_assessment_equals_the_table(programme):
    rows = [
        photo(label, reporter=f"p{n % 7}")
        for n, label in enumerate(["aedes", "culex", "culex"] * 6)
    ]
    rows += [photo(region=1), photo(longitude=50)]
    programme.night(rows, confusion=HALF_OF_AEDES_MISSED).publish()
    classifications = [
        ClassifiedReport(
            "insect",
            x["verdict"]["label"],
            x["latitude"],
            x["longitude"],
            MONDAY,
            reporter=x.get("reporter"),
        )
        for x in rows
    ]
    [(models,)] = programme.ask("select models from runs")
    assessment = Assessor(programme.store, Settings(), "v1", models).assess(classifications)
    assert [tuple(row.values()) for row in assessment.risk] == programme.ask("from risk")
    assert {row["level"] for row in assessment.risk} >= {"low", "too_few_reports"}
    assert assessment.left_off == {"outside_regions": 1}


def test_an_assessment_needs_no_store():
    barcelona = ClassifiedReport("insect", "aedes", 41.4, 2.1, MONDAY, by_expert=True)
    assessor = Assessor(None, Settings(), "v1", "[]")
    dengue = assessor.assess([barcelona] * 40).risk[0]
    assert (dengue["region"], dengue["level"]) == ("Barcelona, Spain", "high")
    assert assessor.assess([]).risk == []
