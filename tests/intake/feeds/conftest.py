import pytest

from bitesurv.intake.feeds import inaturalist, mosquito_alert
from tests.intake.feeds.platforms import INaturalist, MosquitoAlert
from tests.intake.server import serving
from tests.night.conftest import run, store  # noqa: F401


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    for feed in (inaturalist, mosquito_alert):
        monkeypatch.setattr(feed, "PAGE_SIZE", 4)


def served(platform):
    with serving(platform) as server:
        platform.url, platform.server = server.url, server
        yield platform


@pytest.fixture
def inaturalist_api():
    yield from served(INaturalist())


@pytest.fixture
def mosquito_alert_api():
    yield from served(MosquitoAlert())


@pytest.fixture(params=["inaturalist_api", "mosquito_alert_api"])
def api(request):
    return request.getfixturevalue(request.param)
