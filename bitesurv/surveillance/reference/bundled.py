"""The small tables that ship with the package."""

import pyarrow as pa
import pyarrow.csv

from bitesurv.settings.intake import IntakeSettings
from bitesurv.surveillance.reference.diseases import read_diseases
from bitesurv.surveillance.regions.world import DATA


def default_diseases() -> pa.Table:
    return read_diseases(DATA / "diseases.csv", IntakeSettings())


def skin_condition_notes() -> pa.Table:
    return pyarrow.csv.read_csv(DATA / "skin_conditions.csv")
