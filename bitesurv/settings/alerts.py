"""When alerts are raised, and where they go."""

from bitesurv.settings.section import Section


class AlertSettings(Section):
    pass
