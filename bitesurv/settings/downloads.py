"""How photo URLs are fetched."""

from bitesurv.settings.section import Section


class DownloadSettings(Section):
    pass
