"""What this week's reports may and may not do to this week's score and alerts."""

import random
import re

import pytest

from tests.surveillance.stores import Programme, report, week

VECTORS = [("aedes", None), ("aedes", "Aedes albopictus"), ("aedes", "Aedes aegypti")]
OTHERS = [("culex", None), ("other_insect", None), ("aedes", "Aedes communis"), ("tick", None)]
REGIONS, NOW = 20, 30
NAMES = [f"R{number:02}" for number in range(REGIONS)]
NORMALS = "region,month,temperature\n" + "".join(
    f"{name},{month},{18 + number / 2}\n"
    for number, name in enumerate(NAMES)
    for month in range(1, 13)
)


def drawn(rng, kinds, number, region, most):
    """Some reports of one week. A few people send many of them."""
    return [
        report(label, week(number), region, expert_species=species, reporter=rng.choice(people))
        for people in [["ana", "ben", None]]
        for label, species in rng.choices(kinds, k=rng.randint(0, most))
    ]


def history(rng):
    """Each region has its own start, size and mix of taxa, and is past its first month."""
    rows = []
    for region in range(REGIONS):
        kinds = [rng.choice(VECTORS), *rng.sample(VECTORS + OTHERS, 2)]
        first = rng.randint(-40, NOW - 4)
        rows.append(report(kinds[0][0], week(first), region, expert_species=kinds[0][1]))
        for number in range(first, NOW + 1):
            rows += drawn(rng, kinds, number, region, rng.choice([3, 10, 40]))
    return rows


@pytest.fixture(scope="module", params=range(2))
def nights(request, tmp_path_factory):
    """The week's scores at first, with more other reports, and then with more vectors too."""
    rng, programme = random.Random(request.param), Programme(tmp_path_factory.mktemp("p"), NAMES)
    query = f"""select region, score from risk
        where disease = 'dengue' and period_start = '{week(NOW)}' and score is not null"""
    scores, rows = [], history(rng)
    for kinds in (OTHERS, VECTORS, None):
        ask = programme.night(rows, tables={"temperatures": NORMALS}).tables()
        scores.append(dict(ask(query)))
        rows = [x for at in range(REGIONS) if kinds for x in drawn(rng, kinds, NOW, at, 12)]
    assert len(scores[0]) > REGIONS / 2
    return *scores, ask


def test_other_reports_never_change_the_score(nights):
    first, with_others, *_ = nights
    assert {region: with_others[region] for region in first} == first


def test_more_vectors_never_lower_the_score(nights):
    _, before, after, _ = nights
    changes = [after[region] - before[region] for region in before.keys() & after.keys()]
    assert 0 <= min(changes) < max(changes)


def test_no_alert_says_that_reports_rose_when_they_did_not(nights):
    alerts = nights[-1]("""
        select message, round_even(now.vector_reports, 0), round_even(before.vector_reports, 0)
        from alerts
        join risk as now using (region, disease, period_start)
        join risk as before using (region, disease)
        where before.period_start = now.period_start - 7 and message like '%rose to high%'
    """)
    claims = [(re.search(r"\((\d+), up from (\d+)\)", text), *rest) for text, *rest in alerts]
    assert all("What moved: " in text for text, *_ in alerts)
    assert any(claim for claim, *_ in claims)
    for claim, now, before in claims:
        assert not claim or float(claim[1]) == now > before == float(claim[2])
