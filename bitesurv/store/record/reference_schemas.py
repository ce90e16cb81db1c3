"""Defines the record's tables of regions and of a programme's own data, such as trap counts.

Each table is replaced whole when a run is given a new one.
"""

import pyarrow as pa

from bitesurv.store.record.table import NUMBER, TEXT, replaced_whole

SPAN = {"region": TEXT, "first_day": pa.date32(), "last_day": pa.date32()}


REGIONS = replaced_whole(
    "regions",
    {
        "region": TEXT,  # no two rows share it
        "name": TEXT,
        "code": TEXT,
        "wider_area": TEXT,
        "population": NUMBER,
        "latitude": NUMBER,  # of a point inside the region
        "longitude": NUMBER,
        "area_km2": NUMBER,
        "bundled": pa.bool_(),
        "geometry": pa.binary(),  # WKB in longitude and latitude, cut at the antimeridian
    },
)
DISEASES = replaced_whole(
    "diseases",
    {
        "disease": TEXT,
        "taxon": TEXT,
        "weight": NUMBER,
        "min_c": NUMBER,
        "best_c": NUMBER,
        "max_c": NUMBER,
        "words": TEXT,
        "synonyms": TEXT,
    },
)
# This holds the user's own table of taxa as text. It extends the bundled one.
TAXA = replaced_whole(
    "taxa",
    dict.fromkeys(
        (
            "taxon",
            "rank",
            "parent",
            "label",
            "words",
            "synonyms",
            "common_names",
            "larvae_bite",
            "summer_peak",
        ),
        TEXT,
    ),
)
# A normal is the mean of its month in any year, so the year of its days means nothing.
TEMPERATURES = replaced_whole("temperatures", SPAN | {"celsius": NUMBER, "is_normal": pa.bool_()})
EFFORT = replaced_whole("effort", SPAN | {"effort": NUMBER})
CASES = replaced_whole("cases", SPAN | {"disease": TEXT, "cases": NUMBER, "imported": pa.bool_()})
POPULATIONS = replaced_whole("populations", {"region": TEXT, "population": NUMBER})
PATHOGENS = replaced_whole("pathogens", {"region": TEXT, "disease": TEXT, "circulates": pa.bool_()})
RANGES = replaced_whole(
    "ranges",
    {
        "region": TEXT,
        "label": TEXT,
        "species": TEXT,
        "taxon": TEXT,
        "known": pa.bool_(),
        "status": TEXT,  # as in `distribution`. Tables that were stored before 0.5 have none
    },
)
TRAPS = replaced_whole(
    "traps",
    {
        "region": TEXT,
        "trap": TEXT,
        "collected_on": pa.date32(),
        "nights": NUMBER,
        "label": TEXT,  # null for an empty trap
        "species": TEXT,
        "taxon": TEXT,
        "specimens": NUMBER,
        "disease": TEXT,  # what the pool was tested for; null for the first that the taxon carries
        "positive": pa.bool_(),  # null if it was not tested
        "is_further_test": pa.bool_(),  # an earlier row has these specimens; null before 0.7
    },
)

USER_TABLES = (TEMPERATURES, EFFORT, CASES, POPULATIONS, PATHOGENS, RANGES, TRAPS)
REFERENCE = (REGIONS, TAXA, DISEASES, *USER_TABLES)
