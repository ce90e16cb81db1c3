"""A platform is added as `docs/contributing/extending.md` says: one new file, and one line."""

import json
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.intake.server import serving
from tests.store.commands import ask

ROOT = Path(__file__).parents[1]
FEED = """

from bitesurv.intake.feeds.feed import Feed, Page
from bitesurv.intake.platforms.api_records import table_of


class BugWatchFeed(Feed):
    platform = "bugwatch"

    def __init__(self, client, settings):
        super().__init__(settings.url, "sightings", {}, settings.overlap_days)
        self.client = client

    def read_rows(self, name, rows, root, taxonomy):
        return read_bugwatch(table_of(name, rows, LAYOUT), root, taxonomy)

    def pages(self, changed_since, resume_at):
        reply = self.client.get(self.path, {}, bool)
        yield Page({row["sighting_id"]: row for row in reply.body}, 0, None, reply.served_at)

    def unlisted(self, ids):
        return set(ids)


def open_feeds(client, settings):
    return [BugWatchFeed(client, settings)]
"""


def copy_with_bugwatch(folder):
    section = (
        (ROOT / "docs/contributing/extending.md").read_text("utf-8").partition("## A platform")[2]
    )
    export, reader, line = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:3]
    package = folder / "bitesurv"
    shutil.copytree(ROOT / "bitesurv", package, ignore=shutil.ignore_patterns("bundled"))
    (package / "models/bundled").symlink_to(ROOT / "bitesurv/models/bundled")
    (package / "sql").symlink_to(ROOT / "sql")

    (package / "intake/platforms/bugwatch.py").write_text(reader + FEED)
    registry, start = package / "platforms.py", "\nPLATFORMS = (\n"
    line = line.replace("credit=", 'feed="platforms.bugwatch", credit=')
    registry.write_text(registry.read_text().replace(start, start + line))
    return export


def test_one_file_and_one_line_give_a_reader_a_feed_settings_and_credit(tmp_path):
    def bitesurv(*arguments):
        command = [sys.executable, "-m", "bitesurv", *arguments, "--store", "store"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    (tmp_path / "export.csv").write_text(export := copy_with_bugwatch(tmp_path))
    record = dict(zip(*(line.split(",") for line in export.splitlines()), strict=True))
    # For a table, a row that differs in so much would be another report.
    record |= {"lat": "40.4", "lon": "-3.7", "seen_on": "2026-07-01", "name": "Culex pipiens"}
    listed = json.dumps([record | {"picture": "", "updated_at": "2026-08-06T10:00:00Z"}]).encode()
    with serving(lambda request: request.reply(body=listed)) as api:
        (tmp_path / "settings.toml").write_text(
            f'[feeds.bugwatch]\nurl = "{api.url}"\n[surveillance.covers]\nbugwatch = ["Culicidae"]'
        )
        printed = bitesurv("run", "export.csv", "--config", "settings.toml")
    assert "1 new, 1 corrected" in printed
    found = ask(tmp_path / "store", "select platform, species, latitude from encounters")
    assert found == [("bugwatch", "Culex pipiens", 40.4)]

    archive = ("extract", "--format=dwca", "--publisher=Us", "--contact=us@example.org")
    assert "--include bugwatch" in bitesurv(*archive, "--out=a.zip")
    assert zipfile.is_zipfile(tmp_path / "a.zip")
    bitesurv("extract", "--format=parquet", "--out=tables")
    assert ask(
        tmp_path / "store", f"select distinct attribution from '{tmp_path}/tables/photos.parquet'"
    ) == [("BugWatch",)]
