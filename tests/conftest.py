import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def test_data():
    """The folder of real photos and reports, which may not be redistributed."""
    folder = os.environ.get("BITESURV_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set BITESURV_TEST_DATA to its folder")
    return Path(folder).resolve()
