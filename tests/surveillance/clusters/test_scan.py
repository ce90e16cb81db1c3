import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from bitesurv.surveillance.clusters import scan as scan_module
from bitesurv.surveillance.clusters.scan import Scan, Window, p_values
from bitesurv.surveillance.regions.sphere import as_degrees, as_points_km

WINDOW = Window(max_radius_km=3, max_days=7, min_reports=2)


def test_it_agrees_with_the_reference_on_new_yorks_fevers(test_data, monkeypatch):
    folder = test_data / "surveillance/scan"
    cases = pd.read_table(folder / "NYCfever.cas", sep=r"\s+", names=["zip", "cases", "day"])
    places = pd.read_table(folder / "NYCfever.geo", sep=r"\s+", names=["zip", "north", "east"])
    rows = cases.loc[cases.index.repeat(cases["cases"])].merge(places)
    age = (pd.Timestamp("2001-11-24") - pd.to_datetime(rows["day"])).dt.days.to_numpy()
    # The reference also draws circles around the places that have no case.
    points = as_points_km(places["north"].to_numpy(), places["east"].to_numpy())
    place_of = pd.Index(places["zip"]).get_indexer(rows["zip"])
    monkeypatch.setattr(scan_module, "_distinct_places", lambda *_: (points, place_of))
    scan = Scan(points[place_of], age, WINDOW)
    found = list(scan.clusters())[:5]
    chances = p_values([scan], np.array([cluster.statistic for cluster in found]))

    lines = (folder / "recomputed.txt").read_text().splitlines()[1:]
    for cluster, chance, line in zip(found, chances, lines, strict=True):
        given = {k: float(v) for k, v in re.findall(r"([a-z]+) ([\d.]+)", line)}
        assert (len(cluster.members), round(cluster.expected, 2)) == (
            given["observed"],
            given["expected"],
        )
        assert cluster.statistic == pytest.approx(given["statistic"], abs=1e-5)
        assert set(rows["zip"].iloc[cluster.members].astype(str)) <= set(line.split())
        assert chance == pytest.approx(given["p"], abs=0.04)


def strongest_by_brute_force(points, age):
    best, total = 0, len(age)
    for km in np.linalg.norm(points[:, None] - points, axis=2).round(6):
        for radius in km[km <= WINDOW.max_radius_km]:
            for days in range(1, WINDOW.max_days + 1):
                inside, lately = km <= radius, age < days
                seen, expected = (inside & lately).sum(), inside.sum() * lately.sum() / total
                if seen >= 2 and seen > expected:
                    rest = special.rel_entr(total - seen, total - expected)
                    best = max(best, special.rel_entr(seen, expected) + rest)
    return best


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 6)] * 2, st.integers(0, 20)), min_size=1, max_size=25))
def test_it_finds_what_trying_every_circle_finds(rows):
    points, age = np.array(rows, float) * [1.1, 1.1, 0], np.array(rows)[:, 2]
    found = list(Scan(points, age, WINDOW).clusters())
    assert (found[0].statistic if found else 0) == pytest.approx(
        strongest_by_brute_force(points, age)
    )
    members = [member for cluster in found for member in cluster.members]
    assert len(members) == len(set(members))


def test_chance_gives_p_under_a_tenth_about_one_time_in_ten_however_many_kinds_are_scanned(
    monkeypatch,
):
    monkeypatch.setattr(scan_module, "PERMUTATIONS", 39)
    random, chances = np.random.default_rng(0), []
    for _ in range(150):
        scans = [
            Scan(random.normal(0, 4, (60, 3)), random.integers(28, size=60), WINDOW) for _ in "abc"
        ]
        strongest = max((x.statistic for scan in scans for x in scan.clusters()), default=0)
        chances.append(p_values(scans, np.array([strongest]))[0])
    assert 0.03 < np.mean(np.array(chances) <= 0.1) < 0.15


def test_a_dense_city_is_rounded_to_a_grid_and_its_cluster_is_still_found():
    random = np.random.default_rng(0)
    points = np.vstack([random.uniform(-5, 5, (5000, 3)), random.normal(2, 0.1, (60, 3))]) * [
        1,
        1,
        0,
    ]
    scan = Scan(points, np.append(random.integers(84, size=5000), [1] * 60), WINDOW)
    assert len(scan.member) < 2 * scan_module.MOST_PAIRS
    assert next(scan.clusters()).centre == pytest.approx([2, 2, 0], abs=0.5)


@settings(max_examples=25, derandomize=True)
@given(st.floats(-89, 89), st.floats(-179.9, 179.9))
def test_places_come_back_from_space(north, east):
    back = as_degrees(as_points_km(np.array([north]), np.array([east])))
    assert np.ravel(back) == pytest.approx([north, east], abs=1e-9)
