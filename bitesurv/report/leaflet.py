"""Reads the Leaflet library's files, so that a map can carry them and needs no network."""

import re
from pathlib import Path

from xstatic.pkg import leaflet


def leaflet_source(file_name: str) -> str:
    """Returns the text of `leaflet.js` or `leaflet.css`, without the link to its source map."""
    text = Path(leaflet.BASE_DIR, file_name).read_text(encoding="utf-8")
    return re.sub(r"//# sourceMappingURL=\S+", "", text)
