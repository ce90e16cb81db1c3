"""This package reads folders, tables, platforms' exports and feeds, and turns them into
submissions."""

from bitesurv.intake.inputs import read_inputs
from bitesurv.intake.submission import Intake

__all__ = ["Intake", "read_inputs"]
