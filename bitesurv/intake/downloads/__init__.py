"""Photo URLs, fetched politely into a cache in the store."""

from bitesurv.intake.downloads.stage import download

__all__ = ["download"]
