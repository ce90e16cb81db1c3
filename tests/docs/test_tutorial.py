"""Every command of the tutorial works in order, from a wheel and outside the checkout."""

import io
import json
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from PIL import Image, ImageFilter

from tests.demo.nights import drawing
from tests.docs.reader import DOCS, ROOT, Reader
from tests.intake.server import serving

# This stands in for cron's own program, so that the test leaves the machine's schedule alone.
CRONTAB = """#!/bin/sh
if [ "$1" = -l ]; then cat ~/crontab; else table=$(cat); echo "$table" > ~/crontab; fi
"""


@pytest.fixture
def programs(tmp_path):
    """The programs of an environment that has the wheel, and borrows only its dependencies."""
    source, environment = tmp_path / "source", tmp_path / "environment"
    for folder in ("bitesurv", "sql"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("*.pyc"))
    for file in ("pyproject.toml", "README.md", "NOTICE"):
        shutil.copy(ROOT / file, source)
    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "."], cwd=source, check=True)
    venv.create(environment, symlinks=True)
    [wheel] = source.glob("*.whl")
    install = ["--python", environment, "install", *offline, "--ignore-installed", wheel]
    subprocess.run([*pip, *install], check=True)
    shutil.rmtree(source)
    [packages] = environment.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (environment / "bin/crontab").write_text(CRONTAB)
    (environment / "bin/crontab").chmod(0o755)
    return environment / "bin"


@pytest.fixture
def home(tmp_path):
    """A home with a space in its name, a job in cron, and a photo with a copy and a blurred one."""
    (pictures := tmp_path / "my home/Pictures").mkdir(parents=True)
    for number in (1, 2):
        (pictures / f"IMG_000{number}.jpg").write_bytes(drawing(4))
    blurred = Image.open(io.BytesIO(drawing(5))).filter(ImageFilter.GaussianBlur(20))
    blurred.save(pictures / "IMG_0003.jpg")
    (pictures.parent / "crontab").write_text("0 1 * * * true\n")
    return pictures.parent


def test_the_tutorial_leads_to_a_nightly_job(home, programs):
    posted = []
    with (
        serving(lambda request: (posted.append(json.loads(request.body)), request.reply())) as hook,
        Reader(home, {"alerts": {"webhook_url": hook.url}}, [programs]) as reader,
    ):
        reader.run("python -c 'import bitesurv; print(bitesurv.__file__)'")
        assert reader.printed.startswith(str(programs.parent))
        reader.follow(DOCS / "tutorial.md")
    test, alert = posted
    assert test["kind"] == "test"
    assert (alert["kind"], alert["region"]) == ("introduced", "Centre")
    assert "primer registro" in alert["text"]

    earlier_job, ours = (home / "crontab").read_text().splitlines()
    assert earlier_job == "0 1 * * * true"
    Reader(home, programs=()).run(ours.removeprefix("0 2 * * * "))
    assert '<html lang="es"' in (home / "programme/store/report/index.html").read_text("utf-8")
