"""Stores made by committing rows, without photos or models."""

import itertools
import json
from datetime import date, datetime, timedelta

import geopandas as gpd
import pyarrow as pa
import shapely

from bitesurv.night.publish import publish
from bitesurv.settings import Settings
from bitesurv.store.identity.names import report_names
from bitesurv.store.identity.versions import GIVEN_SCHEMA, as_versions, first_version, related_rows
from bitesurv.store.opening import open_store
from bitesurv.store.published import published_tables
from bitesurv.store.record.schemas import REVIEWS, RUNS, SETTINGS, SUBMISSIONS, VERDICTS
from bitesurv.store.settings import settings_row
from bitesurv.surveillance.analysis import load_record
from bitesurv.surveillance.user_tables.reference_data import read_reference
from bitesurv.surveillance.workspace import Workspace

MONDAY = date(2019, 6, 3)
NAMES = ("North", "Middle", "South")
# Under these settings of [surveillance], even a square is small enough to need batches.
BATCHED = {"true_counts": {"min_area_km2": 1e6}}
_numbers = itertools.count()


def week(number):
    return MONDAY + timedelta(weeks=number)


def report(label="aedes", on=MONDAY, region=0, **columns):
    """A report with an expert's label and no photo, in the middle of a one-degree square."""
    number = next(_numbers)
    return {
        "submission_id": f"s{number:07}",
        "platform": "table",
        "report_id": f"r{number}",
        "file": "",
        "rejection": "no_photo",
        "latitude": 5.5 - region,
        "longitude": 10.5,
        "observed_on": on,
        "expert_subject": label and "insect",
        "expert_label": label,
        "absent": False,
        "revision": 0,
    } | columns


def reports(on=MONDAY, region=0, **counts):
    return [report(label, on, region) for label, count in counts.items() for _ in range(count)]


def photo(label="aedes", on=MONDAY, region=0, verdict=(), **columns):
    """A report whose photo the model labelled."""
    row = report(None, on, region, rejection=None)
    row |= {"sha256": f"h{row['submission_id']}", "file": f"{row['submission_id']}.jpg"} | columns
    judged = {"status": "classified", "subject": "insect", "label": label, "confidence": 0.9}
    return row | {"verdict": judged | {"models_version": "v1"} | dict(verdict)}


def copy_of(kept, **columns):
    verdict = {"status": "duplicate", "kept_sha256": kept["sha256"], "subject": None}
    return photo(None, verdict=verdict, **columns)


def write_squares(path, names=NAMES):
    squares = [shapely.box(10, 5 - row, 11, 6 - row) for row in range(len(names))]
    gpd.GeoDataFrame({"name": names}, geometry=squares, crs=4326).to_file(path)
    return path


class Programme:
    """A store whose regions are squares near the equator, where the season changes nothing."""

    def __init__(self, folder, names=NAMES):
        self.folder = folder
        self.store = open_store(folder / "store", create=True)
        self.regions = write_squares(folder / "regions.geojson", names) if names else None
        self.nights = 0

    def night(self, rows, confusion=None, version="v1", at=None, tables=(), **sections):
        """`tables` maps a table's setting to its text, and `sections` are settings."""
        for name, text in dict(tables).items():
            (self.folder / f"{name}.csv").write_text(text, encoding="utf-8")
            paths = sections.setdefault("surveillance", {}).setdefault("tables", {})
            paths[name] = self.folder / f"{name}.csv"
        self.settings = Settings.model_validate(sections)
        self.nights += 1
        at = at or datetime(2030, 1, self.nights)
        run = {"run_id": f"run{self.nights}", "night": self.nights}
        measured = confusion and {"photos": 100, "accuracy": 0.9, "confusion": confusion}
        models = [{"name": "insects", "version": version, "task": "insect", "measured": measured}]
        counts = dict.fromkeys(("uncertain", "duplicate", "rejected"), 0)
        finished = run | counts | dict.fromkeys(("submissions", "classified"), len(rows))
        finished |= {
            "status": "finished",
            "started_at": at,
            "finished_at": at,
            "settings": self.settings.model_dump_json(),
            "models_version": version,
            "models": json.dumps(models),
        }
        verdicts = [{"sha256": row["sha256"]} | row["verdict"] for row in rows if "verdict" in row]
        given = pa.Table.from_pylist(
            [
                {"received_at": at, "origin": 0, "line": line, "stated_on": row["observed_on"]}
                | {"name": report_names(row["platform"], row["report_id"], row["file"])[0]}
                | run
                | row
                for line, row in enumerate(rows)
            ],
            GIVEN_SCHEMA,
        )
        stored = related_rows(self.store, given)
        self.store.commit(
            read_reference(self.settings, self.regions, self.store)
            | {
                SUBMISSIONS: as_versions(given, stored, first_version(self.nights)).new,
                VERDICTS: VERDICTS.rows(verdicts),
                RUNS: RUNS.rows([finished]),
                SETTINGS: settings_row(self.store, self.settings),
            }
        )
        return self

    def review(self, rows, action="label", **columns):
        """Returns the id of the last review."""
        reviews = [
            {
                "review_id": f"v{number}",
                "submission_id": row["submission_id"],
                "action": action,
                "subject": "insect",
                "reviewed_at": datetime(2030, 2, 1) + timedelta(seconds=number),
            }
            | columns
            for row, number in zip(rows, _numbers, strict=False)
        ]
        self.store.commit({REVIEWS: REVIEWS.rows(reviews)})
        return reviews[-1]["review_id"]

    def tables(self):
        """Everything analysed, without the files. Call it with a query."""
        workspace = Workspace()
        load_record(workspace, self.store)
        return lambda query: workspace.execute(query).fetchall()

    def publish(self):
        return publish(self.store)

    def ask(self, query):
        with published_tables(self.store) as database:
            return database.execute(query).fetchall()

    @property
    def report_path(self):
        return self.folder / "store/report/index.html"


# These villages lie in North, Middle and South. The first is the town Bansoa.
VILLAGES = [(5.45, 10.31), (5.7, 10.8), (4.5, 10.5), (4.2, 10.2), (3.5, 10.5), (3.8, 10.9)]


def at_village(number, on, count, label="aedes", **columns):
    """Reports from a row of houses that are 20 m apart."""
    north, east = VILLAGES[number]
    return [
        report(label, on, latitude=north + 0.0002 * (house % 9), longitude=east, **columns)
        for house in range(count)
    ]


def quiet_villages(weeks=12):
    """Each village reports one Aedes and three Culex a week."""
    return [
        row
        for number in range(weeks)
        for village in range(len(VILLAGES))
        for label, count in (("aedes", 1), ("culex", 3))
        for row in at_village(village, week(number), count, label)
    ]
