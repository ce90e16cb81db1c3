import os
import shutil
import subprocess
import uuid
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from bitesurv.executor.libraries import loading_libraries
from tests.servers import BUCKET, ObjectServer
from tests.workers import POOL

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def test_data():
    """The folder of real photos and reports, which may not be redistributed."""
    folder = os.environ.get("BITESURV_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set BITESURV_TEST_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS: put `weed` on the PATH")
    server = ObjectServer(tmp_path_factory.mktemp("seaweedfs"))
    with server, mock.patch.dict(os.environ, server.environment):
        yield server


@pytest.fixture
def s3_bucket(s3_server):
    """The address of an empty folder on a real object server."""
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=60m", "tmpfs", disk]).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def pytest_make_parametrize_id(val, argname):
    """Names bytes by their argument, since a gzip file, zip or workbook holds the time of its
    making, and xdist refuses workers whose ids differ. Pytest already names dates in this way."""
    return argname if isinstance(val, bytes) else None


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Collecting imports every library, whose objects the garbage collector need never scan."""
    with loading_libraries():
        return (yield)


def pytest_sessionfinish():
    POOL.close()


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no core is left to finish one alone."""
    slowest = (
        "test_faults.py",
        "test_guides.py",
        "test_commands.py",
        "test_reports.py",
        "test_tutorial.py",
        "test_forget_wholly.py",
        "test_settings.py",
        "test_page.py",
        "test_forget.py",
        "test_team.py",
        "test_damage.py",
        "test_migration.py",
    )
    items.sort(key=lambda item: (*slowest, item.path.name).index(item.path.name))
