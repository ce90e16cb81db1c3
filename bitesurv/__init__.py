"""Turns citizen-science photos of mosquitoes, ticks and bites into tables and a risk map.

`run` runs a night, `open` reads a store's tables, and `classify` names what is in photos.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from bitesurv.errors import DamagedError, IncompleteError, InputError

__all__ = [
    "DamagedError",
    "IncompleteError",
    "InputError",
    "Outcome",
    "Tables",
    "classify",
    "open",
    "run",
]

if TYPE_CHECKING:
    from bitesurv.python_api.night import Outcome, run
    from bitesurv.python_api.photos import classify
    from bitesurv.python_api.tables import Tables, open
else:
    # Every command and worker imports this package, so each name loads when it is first used.
    _MODULES = {
        "Outcome": "night",
        "run": "night",
        "classify": "photos",
        "Tables": "tables",
        "open": "tables",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'bitesurv' has no attribute {name!r}")
        return getattr(import_module(f"bitesurv.python_api.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
