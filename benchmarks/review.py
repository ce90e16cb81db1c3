"""What a reviewer or an app waits for. It changes nothing in the store.

python -m benchmarks.review STORE
"""

import statistics
import sys
import time

from bitesurv.server.results import look_up_report
from bitesurv.server.review.claims import Claim, Claims
from bitesurv.server.review.queue import QueueRequest, next_photos
from bitesurv.settings import Settings
from bitesurv.store.opening import read_store


def main():
    store = read_store(sys.argv[1])
    items = next_photos(store, Settings(), QueueRequest(limit=7)).items

    requests = {
        "the next 20 photos": lambda _: next_photos(store, Settings(), QueueRequest()),
        "claiming a photo": lambda item: Claims(store, 1).claim(
            Claim(desk="one", submission_id=item.submission_id)
        ),
        "a report's result": lambda item: look_up_report(store, item.report_id, None),
    }
    for name, request in requests.items():
        spent = []
        for item in items:
            wall, cpu = time.perf_counter(), time.process_time()
            request(item)
            spent.append((time.perf_counter() - wall, time.process_time() - cpu))
        wall, cpu = map(statistics.median, zip(*spent, strict=True))
        print(f"{name}: {wall:.2f} s, {cpu:.2f} CPU s")


if __name__ == "__main__":
    main()
