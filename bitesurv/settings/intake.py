"""How tables, folders and exports are read."""

from bitesurv.settings.section import Section


class IntakeSettings(Section):
    pass
