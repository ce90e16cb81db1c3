"""Defines the settings of `hotspots`, the table that tells control teams where to go."""

from pydantic import Field

from bitesurv.settings.section import Section


class HotspotSettings(Section):
    h3_resolution: int = Field(default=8, ge=0, le=11)
    """The size of a cell. Those of 8 are about 1 km across, and those of 9 about 400 m."""

    weeks: int = Field(default=4, ge=1, le=520)
    """Reports are recent for this long, counted back from the newest one on the map."""

    max_listed: int = Field(default=200, ge=1, le=5_000)
    """The crews' page lists this many places at most. `hotspots` has them all."""
