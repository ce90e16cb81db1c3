"""Defines the settings of `clusters`, the table that says which groups of reports are real."""

from typing import Self

from pydantic import Field, model_validator

from bitesurv.settings.section import Section


class ClusterSettings(Section):
    max_radius_km: float = Field(default=5, ge=0.1, le=100)
    """The largest circle that can be a cluster. This is about a town."""

    max_days: int = Field(default=14, ge=1, le=56)
    """A cluster covers at most this many days, up to that of the newest report on the map."""

    weeks: int = Field(default=12, ge=2, le=104)
    """The reports of this many weeks show where people usually report."""

    max_uncertainty_m: float = Field(default=1000, ge=0)
    """A report whose place may be further off than this is left out."""

    significance: float = Field(default=0.05, gt=0.001, le=0.05)
    """A cluster is significant under this p-value, which is how often chance alone gives one."""

    @model_validator(mode="after")
    def _require_days_to_compare_with(self) -> Self:
        if 7 * self.weeks < 2 * self.max_days:
            raise ValueError("weeks must cover at least twice max_days")
        return self
