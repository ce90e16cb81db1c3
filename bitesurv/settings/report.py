"""What the report shows."""

from bitesurv.settings.section import Section


class ReportSettings(Section):
    pass
