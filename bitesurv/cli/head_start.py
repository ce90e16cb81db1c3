"""This module guesses whether a night will need workers. If so, they are started early, and import
their libraries while the driver imports its own."""

import re
from collections.abc import Sequence
from pathlib import Path

WORKER_MODULES = (
    "bitesurv.photos.tasks",
    "bitesurv.models.tasks",
    "bitesurv.models.networks.graphs",
)

_NAMES_A_PHOTO = re.compile(rb"\.(?:jpe?g|png|webp|hei[cf]|avif)\b|https?://", re.IGNORECASE)
_BYTES_SEARCHED = 1 << 16


def likely_has_photos(inputs: Sequence[str]) -> bool:
    """Guesses whether the inputs hold or name photos, without loading the readers.

    A wrong guess costs only half a second, since workers also start when they get work.
    """
    for path in map(Path, inputs):
        try:
            if not path.is_file():
                return True
            with path.open("rb") as file:
                if _NAMES_A_PHOTO.search(bytes(path) + b" " + file.read(_BYTES_SEARCHED)):
                    return True
        # The file's reader will say later what is wrong with it.
        except OSError:
            continue
    return False
