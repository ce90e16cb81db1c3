"""Every command and the Python API, from process start, on a small and a large input.

    python -m benchmarks.commands WORK [NAME...] [--size small|large]

The inputs are made from real reports, boundaries, traps and photos in $BITESURV_TEST_DATA. They
and the stores stay in WORK, so that one name can be timed again. Each command gets a fresh copy of
the store. Exit status 1 means that a command failed, or has no entry here.
"""

import argparse
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.compute as pc
import requests
import typer

import bitesurv
from benchmarks.night.common import DATA
from bitesurv.cli.main import app
from bitesurv.store.opening import open_store
from bitesurv.store.record.rows import with_columns
from bitesurv.store.record.schemas import SUBMISSIONS


@dataclass(frozen=True)
class Size:
    rows: int
    traps_since: int
    photos: int
    training_photos: int
    evaluated_photos: int
    """The bundled models were fitted on about 19 in 20 of them, which `evaluate` leaves out."""
    explained_photos: int
    demo_weeks: int


SIZES = {
    "small": Size(3_000, 2017, 20, 45, 450, 1, 1),
    "large": Size(300_000, 2007, 600, 150, 900, 2, 8),
}

FIRST_NIGHT = "history.csv --regions regions.parquet --config settings.toml"
MAKING_THE_STORE = {
    "run": f"run {FIRST_NIGHT} --store made",
    "run-next": "run tonight.csv --store made",
}
COMMANDS = MAKING_THE_STORE | {
    "run-again": f"run {FIRST_NIGHT} --store store",
    "run-dry": f"run {FIRST_NIGHT} --store store --dry-run",
    "run-photos": "run photos --store out",
    "report": "report --store store",
    "report-config": "report --config months.toml --store store",
    "init": "init out",
    "settings": "settings --store store",
    "status": "status --store store",
    "check": "check --store store",
    "sql": "sql 'select region, label, count(*) from encounters group by all' --store store",
    "sql-csv": "sql 'from encounters' --format csv --store store",
    "extract-parquet": "extract --format parquet --out out --store store",
    "extract-csv": "extract --format csv --out out --store store",
    "extract-gpkg": "extract --format gpkg --out out/map.gpkg --store store",
    "extract-dwca": "extract --format dwca --out out/records.zip --store store",
    "alerts-list": "alerts list --all --store store",
    "alerts-acknowledge": "alerts acknowledge {alert_id} --by Ana --store store",
    "alerts-send": "alerts send --config webhook.toml --store store",
    "undo": "undo {run_id} --store store",
    "forget": "forget --reporter tonight-1 --store store",
    "backtest": "backtest --store store",
    "backtest-live": "backtest --store store",
    "serve-classify": "serve --port 0",
    "serve-queue": "serve --port 0 --store store",
    "serve-risk": "serve --port 0 --store store",
    "demo": "demo --photo-weeks {demo_weeks} --store out",
    "train": "train classes --out out/model --cache out/cache",
    "evaluate": "evaluate labelled --model insects --out out/page.html --cache out/cache",
    "export": "export insects --first-stage --check-on classes --out out",
    "fetch": "fetch deepbitenet",
    "explain": "explain {explained} --out out",
}
CALLS = {
    "python-run": "run('history.csv', store='out', regions='regions.parquet', "
    "config='settings.toml')",
    "python-table": "open('store').table('encounters')",
    "python-sql": "open('store').sql('from risk where score is not null')",
    "python-map": "open('store').map().save('out/map.html')",
    "python-classify": "classify('photos')",
}
SIGHTING = {"label": "aedes", "latitude": 41.39, "longitude": 2.17, "observed_at": "2019-08-05"}
FIRST_REQUESTS = {
    "serve-classify": lambda folder: (
        "/classify",
        {"files": {"image": min((folder / "photos").iterdir()).read_bytes()}},
    ),
    "serve-queue": lambda _: ("/review/queue", {"json": {}}),
    "serve-risk": lambda _: ("/risk-assessment", {"json": {"classifications": [SIGHTING] * 50}}),
}
LABELS = {
    "Aedes albopictus": 0.35,
    "Culex pipiens": 0.25,
    "culex": 0.1,
    "Aedes aegypti": 0.08,
    "aedes": 0.07,
    "Anopheles": 0.05,
    "Ixodes ricinus": 0.05,
    "mosquito bite": 0.05,
}
INSECTS = DATA / "photos/more_insects"
CLASSES = ("aedes", "culex", "other_insect")
LIVE_WEEKS = 52


def untimed_commands(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from untimed_commands(command, f"{prefix}{name} ")
        elif not any(line.startswith(f"{prefix}{name} ") for line in COMMANDS.values()):
            yield prefix + name


def real_reports():
    """The places and times of Mosquito Alert's and GLOBE's reports, with their faults."""
    sources = {
        "mosquito_alert": ["lat", "lon", "creation_time"],
        "globe_mosquito_habitat": ["MeasurementLatitude", "MeasurementLongitude", "MeasuredAt"],
    }
    return pd.concat(
        pd.read_parquet(DATA / f"surveillance/reports/{name}.parquet", columns=columns)
        .set_axis(["latitude", "longitude", "observed_at"], axis=1)
        .astype({"observed_at": str})
        for name, columns in sources.items()
    )


def write_reports(folder, size):
    """Each is moved by a few kilometres, and gets a drawn label and reporter."""
    draw = np.random.default_rng(0)
    rows = real_reports().sample(size.rows, replace=True, random_state=draw)
    for column in ("latitude", "longitude"):
        rows[column] = (rows[column].to_numpy() + draw.normal(0, 0.03, size.rows)).round(5)
    rows["report_id"] = [f"r{n}" for n in range(size.rows)]
    rows["reporter"] = [f"u{n}" for n in draw.integers(size.rows // 5, size=size.rows)]
    rows["label"] = draw.choice(list(LABELS), size.rows, p=list(LABELS.values()))
    rows.to_csv(folder / "history.csv", index=False)

    names = [f"tonight-{n}" for n in range(50)]  # of a new species, so that they raise alerts
    tonight = rows.dropna().head(len(names)).assign(report_id=names, reporter=names)
    tonight = tonight.assign(label="Anopheles stephensi", observed_at=rows["observed_at"].max())
    tonight.to_csv(folder / "tonight.csv", index=False)


def write_traps(folder, size):
    pools = pd.read_csv(DATA / "surveillance/traps/chicago_wnv_pools_2007_2019.csv.gz").dropna()
    columns = ["Trap", "Date", "Mosquito number", "WNV Present", "Species", "Lat", "Lon"]
    pools.loc[pools["Year"] >= size.traps_since, columns].to_csv(folder / "traps.csv", index=False)
    (folder / "settings.toml").write_text('[surveillance.tables]\ntraps = "traps.csv"\n')
    (folder / "months.toml").write_text('[surveillance]\nperiod = "month"\n')


def copy_photos(source, target, count):
    target.mkdir(parents=True)
    for number, path in enumerate(random.Random(0).sample(sorted(source.rglob("*.jpg")), count)):
        shutil.copy(path, target / f"{number}-{path.name}")


def write_inputs(folder, size):
    folder.mkdir(parents=True)
    write_reports(folder, size)
    write_traps(folder, size)
    shutil.copy(DATA / "surveillance/boundaries/ne_admin1_10m.parquet", folder / "regions.parquet")
    copy_photos(INSECTS, folder / "photos", size.photos)
    for name, count in (("classes", size.training_photos), ("labelled", size.evaluated_photos)):
        for label in CLASSES:
            copy_photos(INSECTS / label, folder / name / label, count // len(CLASSES))


def backdate(store):
    """As if its last weeks' reports had come night by night, which `backtest` replays."""
    rows = store.read(SUBMISSIONS)
    days = rows["observed_on"].cast("timestamp[us]")
    loaded_at = pc.max(days).as_py() - timedelta(weeks=LIVE_WEEKS - 1)
    rows = with_columns(rows, received_at=pc.max_element_wise(days, loaded_at))
    store.commit({SUBMISSIONS: rows}, replacing=[SUBMISSIONS])


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def arguments_of(name, folder, size):
    if name in CALLS:
        return ["-c", f"import bitesurv; bitesurv.{CALLS[name]}"]
    explained = sorted((folder / "classes" / CLASSES[0]).iterdir())[: size.explained_photos]
    values = {"demo_weeks": size.demo_weeks, "explained": shlex.join(map(str, explained))}
    queries = {
        "run_id": "select arg_max(run_id, started_at) from runs",
        "alert_id": "select min(alert_id) from alerts where status = 'open'",
    }
    for key, query in queries.items():
        if key in COMMANDS[name]:
            values[key] = bitesurv.open(folder / "made").sql(query).iat[0, 0]
    return ["-m", "bitesurv", *shlex.split(COMMANDS[name].format(**values))]


def first_answer(server, path, request):
    address = re.search(r"http://[\d.:]+", server.stdout.readline().decode())[0]
    with requests.Session() as session:
        session.trust_env = False
        session.post(address + path, timeout=120, **request).raise_for_status()


def watched(process, is_done):
    """Seconds, CPU seconds and peak GB of a process and its workers, some of which it never
    waits for: the system's own account would leave those out."""
    began, cpu_seconds, peak = time.perf_counter(), {}, 0
    while True:
        was_done, memory = is_done(), 0
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                cpu_seconds[each.pid] = sum(each.cpu_times()[:2])
                memory += each.memory_info().rss
        peak = max(peak, memory)
        if was_done:
            return time.perf_counter() - began, sum(cpu_seconds.values()), peak / 1e9
        time.sleep(0.05)


def measured(name, folder, size):
    """None if it failed."""
    for scratch in ("store", "out"):
        shutil.rmtree(folder / scratch, ignore_errors=True)
    (folder / "out").mkdir()
    if name not in MAKING_THE_STORE:
        shutil.copytree(folder / "made", folder / "store")
    if name == "backtest-live":
        backdate(open_store(folder / "store"))
    command = [sys.executable, *arguments_of(name, folder, size)]
    is_server = name in FIRST_REQUESTS
    with (
        (folder / f"{name}.log").open("w") as log,
        psutil.Popen(
            command, cwd=folder, stdout=subprocess.PIPE if is_server else log, stderr=log
        ) as process,
        ThreadPoolExecutor(1) as client,
    ):
        if is_server:
            answer = client.submit(first_answer, process, *FIRST_REQUESTS[name](folder))
            figures = watched(process, answer.done)
            process.terminate()
            failure = answer.exception()
        else:
            figures = watched(process, lambda: process.status() == psutil.STATUS_ZOMBIE)
            failure = process.wait()
    outcome = f"failed with {failure}: see {log.name}" if failure else cells(figures)
    print(f"{folder.name} {name}: {outcome}", file=sys.stderr)
    return None if failure else figures


def measure_size(folder, size, names):
    if not folder.exists():
        write_inputs(folder, size)
    if not (folder / "made").exists() or MAKING_THE_STORE.keys() & names:
        shutil.rmtree(folder / "made", ignore_errors=True)
        names = dict.fromkeys([*MAKING_THE_STORE, *names])
    with webhook() as url:
        (folder / "webhook.toml").write_text(f'[alerts]\nwebhook_url = "{url}"\n')
        return {name: measured(name, folder, size) for name in names}


def cells(figures):
    return "{:.1f} | {:.1f} | {:.1f}".format(*figures) if figures else "failed | |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMMANDS | CALLS))
    parser.add_argument("--size", choices=SIZES)
    given = parser.parse_args()
    if untimed := list(untimed_commands(typer.main.get_command(app))):
        sys.exit(f"These commands have no entry: {', '.join(untimed)}.")
    if unknown := [name for name in given.names if name not in COMMANDS | CALLS]:
        parser.error(f"There is no entry {', '.join(unknown)}. See --help.")
    if not os.environ.get("BITESURV_TEST_DATA"):
        return print("Skipped: it needs real data. Set BITESURV_TEST_DATA to its folder.")
    names = given.names or list(COMMANDS | CALLS)
    results = {
        size: measure_size(given.work.resolve() / size, SIZES[size], names)
        for size in ([given.size] if given.size else SIZES)
    }
    print("| name |", *(f"{size}: seconds | CPU seconds | GB |" for size in results))
    print("|---" * (1 + 3 * len(results)) + "|")
    for name in names:
        print(f"| `{name}` |", *(f"{cells(figures[name])} |" for figures in results.values()))
    sys.exit(not all(all(figures.values()) for figures in results.values()))


if __name__ == "__main__":
    main()
