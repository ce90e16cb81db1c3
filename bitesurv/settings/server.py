"""The REST API's limits."""

from bitesurv.settings.section import Section


class ServerSettings(Section):
    pass
