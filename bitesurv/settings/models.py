"""Which models judge the photos."""

from bitesurv.settings.section import Section


class ModelSettings(Section):
    pass
