"""Lengths of time in periods. `sql/calendar.sql` turns dates into period numbers."""

from dataclasses import dataclass

WEEKS_A_YEAR = 365.2425 / 7


@dataclass(frozen=True)
class Calendar:
    kind: str

    @property
    def unit(self) -> str:
        return "month" if self.kind == "month" else "week"

    @property
    def per_year(self) -> float:
        return 12 if self.kind == "month" else WEEKS_A_YEAR

    def periods(self, weeks: float) -> int:
        """The nearest whole number of periods, and at least one."""
        return max(1, round(weeks * self.per_year / WEEKS_A_YEAR))

    def years(self, count: float) -> int:
        return round(count * self.per_year)
