"""The API's latency for 12-megapixel JPEGs, and its answers and memory under overload.

    python -m benchmarks.serve [--photos 60] [--clients 32] [--seconds 60]

The photos are the speed benchmark's: insects and bites from $BITESURV_TEST_DATA that the models
never saw. Exit status 1 means that a target was missed.
"""

import argparse
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
import requests

from benchmarks.night.common import phone_batch

MAX_MEDIAN_MS = 70
MAX_GROWTH = 1.1
PAUSE_AFTER_503_S = 0.25  # less patient than Retry-After asks


def phone_photos(count):
    with tempfile.TemporaryDirectory() as folder:
        return [
            path.read_bytes() for path in sorted(phone_batch(Path(folder, "x"), count).iterdir())
        ]


@contextmanager
def server():
    command = [sys.executable, "-m", "bitesurv", "serve", "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process, re.search(r"http://[\d.:]+", process.stdout.readline().decode())[0]
        finally:
            process.send_signal(signal.SIGINT)


def family(process):
    return [process, *process.children(recursive=True)]


def cpu_seconds(process):
    return sum(sum(each.cpu_times()[:2]) for each in family(process))


def timed_answers(url, photos):
    with requests.Session() as session:
        session.trust_env = False
        for photo in photos:
            began = time.perf_counter()
            response = session.post(f"{url}/classify", files={"image": photo}, timeout=120)
            yield 1000 * (time.perf_counter() - began), response


def summary(milliseconds):
    median, slow = np.percentile(milliseconds, [50, 95])
    return f"{len(milliseconds):5,}  median {median:4.0f} ms, 95% under {slow:4.0f} ms"


def measure_latency(process, url, photos):
    before, by_model = cpu_seconds(process), defaultdict(list)
    for milliseconds, response in timed_answers(url, photos):
        response.raise_for_status()
        by_model[response.json()["model"] or "rejected"].append(milliseconds)
    cpu_ms = 1000 * (cpu_seconds(process) - before) / len(photos)
    everything = np.concatenate(list(by_model.values()))
    print(f"One client, {np.mean([len(p) for p in photos]) / 1e6:.1f} MB a photo:")
    for name, times in [("all", everything), *sorted(by_model.items())]:
        print(f"  {name:28}{summary(times)}")
    print(f"  the server's CPU time: {cpu_ms:.0f} ms a photo")
    return np.median(everything) < MAX_MEDIAN_MS


def measure_overload(process, url, photos, clients, seconds):
    deadline, by_status, memory = time.monotonic() + seconds, defaultdict(list), []

    def client(number):
        order = cycle(random.Random(number).sample(photos, len(photos)))
        for milliseconds, response in timed_answers(url, order):
            by_status[response.status_code].append(milliseconds)
            if time.monotonic() > deadline:
                return
            time.sleep(PAUSE_AFTER_503_S * (response.status_code == 503))

    with ThreadPoolExecutor(clients) as threads:
        running = [threads.submit(client, number) for number in range(clients)]
        while time.monotonic() < deadline:
            memory.append(sum(each.memory_info().rss for each in family(process)) / 1e6)
            time.sleep(0.5)
    failures = Counter(type(each.exception()).__name__ for each in running if each.exception())
    peaks = [quarter.max() for quarter in np.array_split(memory, 4)]
    print(f"{clients} clients for {seconds} s:")
    for status, times in sorted(by_status.items()):
        print(f"  status {status:<21}{summary(times)}")
    print(f"  broken connections: {dict(failures) or 'none'}")
    print(f"  peak memory of all processes, by quarter: {', '.join(f'{p:.0f}' for p in peaks)} MB")
    return set(by_status) - {503} == {200} and not failures and peaks[-1] < MAX_GROWTH * peaks[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in (("photos", 60), ("clients", 32), ("seconds", 60)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    if not os.environ.get("BITESURV_TEST_DATA"):
        return print("Skipped: it needs real photos. Set BITESURV_TEST_DATA to their folder.")
    photos = phone_photos(options.photos)
    with server() as (process, url):
        fast = measure_latency(process, url, photos)
        steady = measure_overload(process, url, photos, options.clients, options.seconds)
    print(f"Median under {MAX_MEDIAN_MS} ms: {fast}. Only answers or 503s, flat memory: {steady}.")
    sys.exit(not (fast and steady))


if __name__ == "__main__":
    main()
