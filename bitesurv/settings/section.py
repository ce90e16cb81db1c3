"""Defines the base class of all sections of the settings, and the type of their paths."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    """A table of the TOML file. A misspelt key is an error, never ignored."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )


def beside_settings_file(path: Path, info: ValidationInfo) -> Path:
    """Makes a path absolute, taking a relative one to start at the settings file's folder."""
    folder: Path = info.context["folder"] if info.context else Path()
    return (folder / path.expanduser()).resolve()


SettingsPath = Annotated[Path, AfterValidator(beside_settings_file)]
"""A path that is relative to the settings file, so that a job runs from any directory."""
