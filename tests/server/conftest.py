import shutil

import pytest

from tests.server.serving import serving
from tests.surveillance.stores import Programme


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """One server for most tests, since each takes seconds to start."""
    folder = tmp_path_factory.mktemp("served")
    with serving(Programme(folder).store) as client:
        yield client, folder


@pytest.fixture
def client(shared):
    return shared[0]


@pytest.fixture
def programme(shared):
    """An empty store under the shared server."""
    shutil.rmtree(shared[1] / "store")
    return Programme(shared[1])
