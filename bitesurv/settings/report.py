"""Defines the settings under [report], which say what the page with the map shows."""

from typing import Literal

from pydantic import Field

from bitesurv.settings.section import Section


class ReportSettings(Section):
    title: str = "Vector exposure"
    """The page's heading."""

    language: Literal["en", "es", "pt"] = "en"
    """English, Spanish or Portuguese. A language model made the translations."""

    drawn_data: bool = False
    """Say at the top that the photos and reports are drawn, and describe no real place."""

    boundary_credit: str | None = None
    """The attribution that the licence of your boundary file asks for."""

    history_weeks: int = Field(default=265, ge=1)
    """How far back the slider goes. The tables keep everything."""

    min_area_km2: float = Field(default=25, ge=0)
    """A smaller region is nearly an address, so it is named only once `min_reporters` people have
    reported there."""

    max_vertices: int = Field(default=60_000, ge=1_000)
    """Outlines are simplified to about this many points, which keeps a phone responsive."""
