import pytest

from tests.surveillance.stores import Programme


@pytest.fixture
def programme(tmp_path):
    return Programme(tmp_path)
