"""How encounters become frequencies and risk."""

from bitesurv.settings.section import Section


class SurveillanceSettings(Section):
    pass
