"""Lists the sources that reports come from, and what is special about each.

To add a platform, write its reader in `intake/platforms/`, and add a line to `PLATFORMS`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Platform:
    """One source of reports. The defaults are those of an app that numbers its own records."""

    name: str
    """The platform's name in `photos.platform` and in the settings."""
    title: str
    """What the docs call its data."""
    readers: tuple[str, ...] = ()
    """The modules of `intake/platforms/` whose `TABLE_READERS` read its files."""
    feed: str | None = None
    """The module under `intake/` whose `open_feeds` pulls from its API."""
    feed_settings: str = "BasicFeedSettings"
    """The class in `settings/feeds.py` that says what the feed can be asked for."""
    credit: str | None = None
    """How an extract credits its records without naming their senders."""
    is_own: bool = False
    """The source is the programme's own, so its reports have no other publisher."""
    has_unique_ids: bool = True
    """The platform never reuses an id, so a report with a known id is always a correction."""
    is_darwin_core: bool = False
    """Its ids and credits are those of the publisher of each data set."""
    has_old_records: bool = False
    """A date long before all others is a true old record, and no typing error."""

    @property
    def has_accounts(self) -> bool:
        """Whether its senders have accounts, from which they can take their records down."""
        return not (self.is_own or self.is_darwin_core)


# The platforms' readers are tried in this order.
PLATFORMS = (
    Platform("table", "your own tables", is_own=True, has_unique_ids=False),
    Platform("folder", "folders and zips of photos", is_own=True, has_unique_ids=False),
    Platform(
        "mosquito_alert",
        "Mosquito Alert",
        readers=("mosquito_alert", "mosquito_alert_api"),
        feed="feeds.mosquito_alert",
        feed_settings="MosquitoAlertSettings",
        credit="Mosquito Alert Community",
    ),
    Platform(
        "inaturalist",
        "iNaturalist",
        readers=("inaturalist",),
        feed="feeds.inaturalist",
        feed_settings="INaturalistSettings",
        credit="iNaturalist",
        has_old_records=True,
    ),
    Platform(
        "gbif",
        "GBIF's downloads",
        readers=("darwin_core_archive",),
        is_darwin_core=True,
        has_old_records=True,
    ),
    Platform(
        "darwin_core",
        "other Darwin Core data",
        has_unique_ids=False,
        is_darwin_core=True,
        has_old_records=True,
    ),
)

OWN_PLATFORMS = tuple(platform.name for platform in PLATFORMS if platform.is_own)
WITH_UNIQUE_IDS = tuple(platform.name for platform in PLATFORMS if platform.has_unique_ids)
WITH_ACCOUNTS = tuple(platform.name for platform in PLATFORMS if platform.has_accounts)
DARWIN_CORE = tuple(platform.name for platform in PLATFORMS if platform.is_darwin_core)
