"""Holds the tables of taxa and diseases, and works out which taxon a name refers to."""

from bitesurv.taxonomy.diseases import Diseases
from bitesurv.taxonomy.names import Identification, identify, identify_record
from bitesurv.taxonomy.report_types import ReportType, report_type
from bitesurv.taxonomy.taxa import BITE_LABELS, SKIN_LABELS, Subject, Taxon, Taxonomy
from bitesurv.taxonomy.words import LifeStage, life_stage

__all__ = [
    "BITE_LABELS",
    "SKIN_LABELS",
    "Diseases",
    "Identification",
    "LifeStage",
    "ReportType",
    "Subject",
    "Taxon",
    "Taxonomy",
    "identify",
    "identify_record",
    "life_stage",
    "report_type",
]
