"""Defines every setting, with its type, default and reason, and reads them from a TOML file.

The docstrings of the fields are the user's documentation: they become `docs/reference/settings.md`.
"""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import ValidationError, model_validator

from bitesurv.errors import InputError
from bitesurv.settings.alerts import AlertSettings
from bitesurv.settings.feeds import FeedSettings
from bitesurv.settings.night import (
    DownloadSettings,
    IntakeSettings,
    ModelSettings,
    NightSettings,
    PhotoSettings,
    StoreSettings,
)
from bitesurv.settings.report import ReportSettings
from bitesurv.settings.section import Section
from bitesurv.settings.server import ServerSettings
from bitesurv.settings.surveillance import SurveillanceSettings


class Settings(Section):
    """All of a programme's settings, with a field for each section of the TOML file."""

    intake: IntakeSettings = IntakeSettings()
    """How tables and exports are read. See [Inputs](inputs.md)."""

    feeds: FeedSettings = FeedSettings()
    """The platforms' APIs that each night pulls from. See [Feeds](feeds.md)."""

    downloads: DownloadSettings = DownloadSettings()
    """How photos are fetched from URLs. See [Feeds](feeds.md#photo-urls)."""

    photos: PhotoSettings = PhotoSettings()
    """Limits on size, and the checks for blur and exposure. See [Photos](photos.md)."""

    models: ModelSettings = ModelSettings()
    """Which [models](../understanding/models.md) classify, each by a bundled name or a folder."""

    night: NightSettings = NightSettings()
    """How the work is [shared out](../contributing/architecture.md#the-executor) and saved."""

    store: StoreSettings = StoreSettings()
    """The pseudonyms' key, and how long rejected photos stay. See [Privacy](privacy.md)."""

    surveillance: SurveillanceSettings = SurveillanceSettings()
    """Periods, windows, and how many reports an estimate needs. See [Estimates](estimates.md)."""

    alerts: AlertSettings = AlertSettings()
    """When an alert is raised, and where it is sent. See [Alerts](alerts.md)."""

    report: ReportSettings = ReportSettings()
    """What the map page shows. See [The map page](map-page.md)."""

    server: ServerSettings = ServerSettings()
    """The API's limits, and the audit. See [The server](server.md)."""

    @model_validator(mode="after")
    def _week_numbers_follow_the_period(self) -> Self:
        """Makes week numbers in tables default to MMWR weeks, if the periods are MMWR weeks."""
        if self.intake.week_numbers is None and self.surveillance.period == "mmwr_week":
            intake = self.intake.model_copy(update={"week_numbers": "mmwr"})
            # Sections are frozen, so a plain assignment would fail.
            object.__setattr__(self, "intake", intake)
        return self


def load_settings(path: Path | None) -> Settings:
    """Returns the settings in a TOML file, or the defaults if there is no path.

    A webhook's address is never stored, so the result notes which file holds it. If the settings
    name another such file, the address is read from there.
    """
    if path is None:
        return Settings()
    settings = _read_settings_file(path)
    alerts = settings.alerts
    if alerts.webhook_url:
        webhook: dict[str, object] = {"webhook_url_file": path.resolve()}
    elif not alerts.webhook_url_file:
        return settings
    elif url := webhook_url_in(alerts.webhook_url_file):
        webhook = {"webhook_url": url}
    else:
        raise InputError(
            f"{path} takes the webhook's address from {alerts.webhook_url_file}, "
            "but no `webhook_url` can be read under [alerts] there."
        )
    return settings.model_copy(update={"alerts": alerts.model_copy(update=webhook)})


def webhook_url_in(path: Path) -> str | None:
    """Returns the webhook's address in a settings file, or None if it has none or is unreadable."""
    with suppress(InputError):
        return _read_settings_file(path).alerts.webhook_url
    return None


def _read_settings_file(path: Path) -> Settings:
    """Parses and validates a settings file. Raises `InputError` for any fault in it."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(values, context={"folder": path.parent})
    except OSError as error:
        raise InputError(f"Can't read the settings in {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        raise InputError(f"Wrong settings in {path}:{listed_faults(error)}") from error


def listed_faults(error: ValidationError) -> str:
    """Returns an indented line for each wrong key, to follow the start of an error message."""
    return "".join(f"\n  {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
