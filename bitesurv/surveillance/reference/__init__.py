"""The regions and the user's tables, read and checked before the night's work begins."""

from bitesurv.surveillance.reference.reading import read_reference

__all__ = ["read_reference"]
