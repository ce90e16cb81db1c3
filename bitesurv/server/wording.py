"""The names, information and advice in `wording.toml`."""

import tomllib
from pathlib import Path
from typing import Any

from bitesurv.records.labels import Subject

WORDING: dict[str, Any] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def name_of(subject: Subject, label: str) -> str:
    return str(WORDING[subject][label]["name"])
