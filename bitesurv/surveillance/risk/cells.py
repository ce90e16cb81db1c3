"""Lists the regions and periods that estimates are made for. Each such pair is called a cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from bitesurv.surveillance.series import Ints, keys_of
from bitesurv.surveillance.workspace import Workspace


@dataclass(frozen=True)
class Cells:
    """Each cell's region, wider area and period, as numbers, sorted by region and then period."""

    region: Ints
    area: Ints
    period: Ints

    @classmethod
    def load(cls, workspace: Workspace) -> Self:
        """Returns the cells whose window holds an insect report."""
        return cls(
            **workspace.arrays(
                "select region_number as region, area_number as area, period "
                "from cells join region_list using (region_number) order by region, period"
            )
        )

    @cached_property
    def keys(self) -> Ints:
        """Each cell's region and period as one number, with which a `Series` is looked up."""
        return keys_of(self.region, self.period)
