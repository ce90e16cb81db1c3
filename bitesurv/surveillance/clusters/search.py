"""Scans the recent reports of each vector and of bites, for the `clusters` table."""

from itertools import islice

import numpy as np
import pyarrow as pa

from bitesurv.language.words import words_in
from bitesurv.settings.clusters import ClusterSettings
from bitesurv.sql_graph.relations import Columns
from bitesurv.surveillance.clusters.scan import Cluster, Scan, Window, p_values
from bitesurv.surveillance.regions.sphere import as_degrees, as_points_km
from bitesurv.surveillance.regions.towns import nearest_towns
from bitesurv.surveillance.series import Floats, Ints
from bitesurv.surveillance.workspace import Workspace

MOST_CLUSTERS_A_LABEL = 100


def find_clusters(workspace: Workspace) -> dict[str, Columns]:
    """Builds the relation `scanned_clusters`, with each label's clusters and their p-values."""
    settings = workspace.settings.surveillance
    reports = workspace.arrays("from scanned_finds order by draw, latitude, longitude, age")
    points = as_points_km(reports["latitude"], reports["longitude"])
    scans: list[Scan] = []
    found: list[tuple[str, str, Cluster]] = []
    for label in np.unique(reports["label"]):
        rows = np.flatnonzero(reports["label"] == label)
        rows = rows[_one_a_person(points[rows], reports["person"][rows], settings.clusters)]
        # The order decides the shuffles, so it must not depend on ids or on the store's key.
        rows = rows[np.lexsort((reports["age"][rows], *points[rows].T))]
        limits = settings.clusters.max_radius_km, settings.clusters.max_days
        window = Window(*limits, min_reports=max(settings.min_reporters, 2))
        scans.append(Scan(points[rows], reports["age"][rows], window))
        for cluster in islice(scans[-1].clusters(), MOST_CLUSTERS_A_LABEL):
            regions, counts = np.unique(
                reports["region"][rows[cluster.members]], return_counts=True
            )
            found.append((label, regions[counts.argmax()], cluster))

    clusters = [cluster for *_, cluster in found]
    numbers = {
        name: np.array([getattr(cluster, name) for cluster in clusters], float)
        for name in ("radius_km", "days", "expected", "statistic")
    }
    latitude, longitude = as_degrees(np.reshape([cluster.centre for cluster in clusters], (-1, 3)))
    towns = nearest_towns(latitude, longitude)
    _ = words_in(workspace.settings.report.language).gettext
    notes = [
        _("Recent reports form a significant cluster, whose nearest town is %(town)s.", town=town)
        for town in towns["place"].to_pylist()
    ]
    return {
        "scanned_clusters": {
            "label": pa.array([label for label, *_ in found], pa.string()),
            "region": pa.array([region for _, region, _ in found], pa.string()),
            "latitude": latitude,
            "longitude": longitude,
            "observed": np.array([len(cluster.members) for cluster in clusters], int),
            "p_value": p_values(scans, numbers["statistic"]) if found else np.zeros(0),
            "note": pa.array(notes, pa.string()),
            **numbers,
            **towns,
        }
    }


def _one_a_person(points_km: Floats, person: Ints, settings: ClusterSettings) -> Ints:
    """Returns the positions of the reports to scan, so that no circle holds two of one person's.

    Of a person's reports that could share a circle, the first is kept. They must come in an order
    that has nothing to do with their days: if the newest were kept, a town of regular reporters
    would look like a cluster.
    """
    left, kept = np.argsort(person, kind="stable"), []
    while len(left):
        is_first = np.append(True, person[left[1:]] != person[left[:-1]])
        kept.append(left[is_first])
        km = np.linalg.norm(points_km[left] - points_km[kept[-1][is_first.cumsum() - 1]], axis=1)
        left = left[km > 2 * settings.max_radius_km]
    return np.concatenate(kept)
