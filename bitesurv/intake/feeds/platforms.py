"""Opens the feeds that the settings name."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import requests

from bitesurv.intake.feeds.client import Client
from bitesurv.intake.feeds.feed import Feed
from bitesurv.platforms import PLATFORMS
from bitesurv.settings.feeds import FeedSettings


@contextmanager
def open_feeds(settings: FeedSettings) -> Iterator[list[Feed]]:
    """Gives each list that the settings ask for. A platform's lists share one client."""
    feeds: list[Feed] = []
    modules = {platform.name: platform.feed for platform in PLATFORMS}
    with requests.Session() as session:
        for name, query in sorted(settings.queries.items()):
            module = import_module(f"bitesurv.intake.{modules[name]}")
            feeds += module.open_feeds(Client(query.url, settings, session), query)
        yield feeds
