"""Makes format_2.zip. Run it from a checkout of `7cd6e04`: python make_format_2.py FOLDER ZIP

Copy `proxied_feed.py` into that checkout's `tests/store/` first.
FOLDER's name is stored in the runs' settings, so choose one that says nothing about the machine.
"""

import shutil
import sys
from pathlib import Path

from tests.feeds.platforms import INaturalist

from tests.demo.nights import drawing
from tests.nights import review
from tests.store.commands import HEADER, NORTH, SOUTH, ask, command
from tests.store.proxied_feed import ADDRESS, WEBHOOK, platform_and_webhook
from tests.surveillance.stores import write_squares

SETTINGS = f"""
[surveillance]
min_reporters = 5
[surveillance.tables]
cases = "cases.csv"
traps = "traps.csv"
[report]
language = "es"
[downloads]
enabled = false
mirrors = {{ "https://photos.invalid" = "http://night:hunter2@127.0.0.1:9" }}
[alerts]
webhook_url = "{WEBHOOK}"
[feeds]
requests_per_second = 1000
[feeds.inaturalist]
url = "{ADDRESS}/v1"
taxa = ["Culicidae"]
"""


def write_inputs(folder):
    folder.mkdir(parents=True)
    (folder / "a.jpg").write_bytes(drawing(1))
    tables = {
        "june.csv": HEADER
        + "".join(f"h{n},,{NORTH},2021-06-{1 + n % 28:02},p{n},aedes\n" for n in range(40))
        + f"1,a.jpg,{SOUTH},2021-06-20,ann,\n2,,{SOUTH},2021-06-21,bob,tick\n"
        + f"3,,{SOUTH},2021-06-22,dan,culex\n",
        "fix.csv": f"{HEADER}2,,{SOUTH},2021-06-21,bob,culex\n",
        "wrong.csv": f"{HEADER}9,,{SOUTH},2021-06-23,eve,culex\n",
        "cases.csv": "region,date,disease,cases,origin\nNorth,2021-06-21,dengue,3,local\n",
        "traps.csv": "region,trap,date,taxon,count\nSouth,T1,2021-06-21,Culex pipiens,40\n",
        "settings.toml": SETTINGS,
    }
    for name, text in tables.items():
        (folder / name).write_text(text)
    write_squares(folder / "regions.geojson")


def main(folder, target):
    inputs, store = folder / "inputs", folder / "store"
    write_inputs(inputs)
    usual = ("--store", store, "--config", inputs / "settings.toml")
    with platform_and_webhook(INaturalist()) as (_, heard):
        sheets = (inputs / "june.csv", inputs / "fix.csv")
        command("run", *sheets, "--regions", inputs / "regions.geojson", *usual)
        command("run", inputs / "wrong.csv", *usual)
        [(wrong,)] = ask(store, "select submission_id from photos where report_id = '9'")
        review(store, wrong, "reject")
        command("undo", ask(store, "select run_id from runs where night = 2")[0][0], *usual)
        review(store, *ask(store, "select submission_id from photos where file != ''")[0], "label")
        command("forget", "--reporter", "dan", "--reporter", "user1", *usual)
        command("run", *usual)
        command("alerts", "acknowledge", heard[0]["alert_id"], "--store", store, "--by", "Rae")
    (store / "report/index.html").write_text("Left out, for its size.")
    shutil.make_archive(str(target.with_suffix("")), "zip", folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
