"""Decides which worker asks which host for which photos, and when.

In each round a host belongs to one task. That keeps its limits across any number of machines,
with no state shared between them.
"""

import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bitesurv.errors import Reason, UnusableError
from bitesurv.executor.backend import Executor
from bitesurv.intake.downloads.budget import ByteBudget, account_of
from bitesurv.intake.downloads.urls import checked_url, mirrored, resized
from bitesurv.settings.night import DownloadSettings

POSTPONED = "it waits for a later night"
"""These words start the `detail` of a photo whose download we put off.

Such a photo is tried on every night until it comes, however late.
"""

_BATCH_REQUESTS = 600  # about what the default rate allows in a task's turn
_BATCH_BYTES = 500_000_000  # the most that a killed round takes from a host's budget
_HOSTS_PER_TASK = 8


@dataclass(frozen=True, slots=True)
class Request:
    """One photo to ask for, with how often it has been redirected and has failed."""

    url: str
    """The URL as the row gives it."""
    target: str
    """Where to ask now, after any mirror and redirects."""
    is_resized: bool = False
    stored: frozenset[str] = frozenset()
    """The checksums that the store has for the URL. A smaller copy must be one of them."""
    redirects: int = 0
    failures: int = 0


@dataclass(frozen=True, slots=True)
class Fetched:
    """The photo was downloaded."""


@dataclass(frozen=True, slots=True)
class Moved:
    """The host redirected the request.

    The driver follows the redirect, so that the new host's limits and the rule on addresses hold
    too.
    """

    target: str


@dataclass(frozen=True, slots=True)
class OtherSize:
    """The store has this photo in its full size, so the smaller copy would be a new photo."""


@dataclass(frozen=True, slots=True)
class Failed:
    """The download failed. It is tried again if the reason is `unreachable`, and otherwise not."""

    reason: Reason
    detail: str
    host_wide: bool = False
    """The host is down or busy, whichever photo we ask for."""
    wait_s: float = 0
    """How long the host asked us to wait."""
    is_403: bool = False


Answer = Fetched | Moved | OtherSize | Failed


@dataclass(frozen=True, slots=True)
class HostBatch:
    """One host's requests for a round. No other task talks to that host meanwhile."""

    requests: tuple[Request, ...]
    max_bytes: int
    """No request is begun once this many bytes have been taken."""
    refused_in_a_row: int
    """How many 403s in a row the host's last turn ended with."""


@dataclass
class TurnResult:
    """What came of one `HostBatch`."""

    answers: dict[Request, Answer] = field(default_factory=dict)
    """The answers in the order in which they came. A request without one was not tried."""
    bytes_taken: int = 0


@dataclass
class _Host:
    """One host's waiting requests, and what its answers have shown so far."""

    name: str
    account: str | None
    queue: deque[Request] = field(default_factory=deque)
    not_before: float = 0
    rounds_down: int = 0
    refused: dict[str, Failed] = field(default_factory=dict)
    """The host's latest 403s in a row, by URL. They may be dead links, or the start of a block."""
    given_up: Failed | None = None


class DownloadRounds:
    """Downloads URLs in rounds.

    Each round gives a batch of each ready host's requests to a worker.
    """

    def __init__(
        self,
        urls: Iterable[str],
        stored: Mapping[str, Collection[str]],
        settings: DownloadSettings,
        budget: ByteBudget,
    ) -> None:
        """Queues the URLs. `stored` has the checksums of those that were fetched before."""
        self._settings, self._budget = settings, budget
        self._hosts: dict[str, _Host] = {}
        self._finished: dict[str, Fetched | Failed] = {}
        for url in urls:
            smaller = resized(url, settings.inaturalist_size)
            target = mirrored(smaller, settings.mirrors)
            self._enqueue(Request(url, target, smaller != url, frozenset(stored.get(url, ()))))

    def run(
        self, workers: Executor, fetch: Callable[[Sequence[HostBatch]], list[TurnResult]]
    ) -> Iterator[dict[str, Fetched | Failed]]:
        """Runs rounds until no request is left, and yields the URLs that each round finished.

        Every URL comes with its final outcome.
        """
        while busy := [host for host in self._hosts.values() if host.queue]:
            soonest = max(time.monotonic(), min(host.not_before for host in busy))
            time.sleep(max(0, soonest - time.monotonic()))
            batches = self._next_batches([host for host in busy if host.not_before <= soonest])
            allowed: Counter[str] = Counter()
            for batch, host in batches.items():
                allowed.update({host.account: batch.max_bytes} if host.account else {})
            ready = list(batches)
            tasks = [ready[i : i + _HOSTS_PER_TASK] for i in range(0, len(ready), _HOSTS_PER_TASK)]
            with self._budget.spending(allowed) as taken:
                for task, results in workers.map(fetch, tasks) if tasks else ():
                    for batch, result in zip(task, results, strict=True):
                        host = batches[batch]
                        taken.update({host.account: result.bytes_taken} if host.account else {})
                        self._handle_answers(host, batch, result.answers)
            yield self._finished
            self._finished = {}
        for host in self._hosts.values():
            self._finished |= host.refused
        yield self._finished

    def _next_batches(self, hosts: Sequence[_Host]) -> dict[HostBatch, _Host]:
        """Takes the next batch of requests from each host's queue, within its budget of bytes.

        Hosts that have one budget divide it. A host with none left is given up for the night.
        """
        hosts_per_account = Counter(host.account for host in hosts if host.account)
        left = self._budget.left(set(hosts_per_account))
        batches = {}
        for host in hosts:
            part = (
                left[host.account] // hosts_per_account[host.account]
                if host.account
                else _BATCH_BYTES
            )
            if part <= 0:
                why = f"{POSTPONED}: the budget of bytes for {host.name} is spent"
                self._give_up(host, Failed(Reason.UNREACHABLE, why))
                continue
            count = min(_BATCH_REQUESTS, len(host.queue))
            requests = tuple(host.queue.popleft() for _ in range(count))
            batches[HostBatch(requests, min(part, _BATCH_BYTES), len(host.refused))] = host
        return batches

    def _enqueue(self, request: Request) -> None:
        """Adds a request to its host's queue, unless its URL is forbidden or its host given up."""
        try:
            url = checked_url(request.target, self._settings.allowed_hosts)
        except UnusableError as error:
            self._finished[request.url] = Failed(error.reason, error.detail)
            return
        # Other ports than the web's two are most likely other servers.
        key = f"{url.host}:{None if url.port in (80, 443) else url.port}"
        if key not in self._hosts:
            self._hosts[key] = _Host(url.host or "", account_of(url, self._settings))
        host = self._hosts[key]
        if host.given_up:
            self._finished[request.url] = host.given_up
        else:
            host.queue.append(request)

    def _handle_answers(
        self, host: _Host, batch: HostBatch, tried: Mapping[Request, Answer]
    ) -> None:
        """Handles the answers of a host's turn, and puts back the requests that were not tried.

        It also sets the host's next pause, and gives up on a host that blocks us, stays down or
        wants too long a wait.
        """
        host.queue.extendleft(r for r in reversed(batch.requests) if r not in tried)
        pause, max_403s = 1 / self._settings.requests_per_second, self._settings.max_403s
        for request, outcome in tried.items():
            if isinstance(outcome, Failed) and outcome.is_403:
                host.refused[request.url] = outcome
                continue
            if len(host.refused) < max_403s:  # we are not blocked, so those were dead links
                self._finished |= host.refused
                host.refused = {}
            pause = max(pause, self._follow_up(request, outcome))
        host.not_before = time.monotonic() + pause

        failures = [outcome for outcome in tried.values() if isinstance(outcome, Failed)]
        is_down = sum(failure.host_wide for failure in failures) == len(tried)
        host.rounds_down = host.rounds_down + 1 if is_down else 0
        too_long = any(failure.wait_s > self._settings.max_wait_s for failure in failures)
        if len(host.refused) >= max_403s:
            why = f"{POSTPONED}: {host.name} answered 403 {max_403s} times in a row"
            host.refused = dict.fromkeys(host.refused, Failed(Reason.UNREACHABLE, why, is_403=True))
            self._give_up(host, Failed(Reason.UNREACHABLE, why))
        elif too_long or host.rounds_down >= self._settings.attempts:
            worst = max(failures, key=lambda failure: failure.wait_s)
            self._give_up(host, Failed(Reason.UNREACHABLE, worst.detail))

    def _give_up(self, host: _Host, why: Failed) -> None:
        """Fails a host's waiting requests, and any that come later tonight."""
        host.given_up = why
        self._finished |= {request.url: why for request in host.queue}
        host.queue.clear()

    def _follow_up(self, request: Request, outcome: Answer) -> float:
        """Finishes a request or queues it again. Returns how long its host should rest."""
        settings = self._settings
        match outcome:
            case Moved(target) if request.redirects < settings.max_redirects:
                self._enqueue(replace(request, target=target, redirects=request.redirects + 1))
            case Moved():
                self._finished[request.url] = Failed(Reason.MISSING, "it redirects too often")
            case OtherSize():
                self._ask_for_original(request)
            case Failed(Reason.MISSING) if request.is_resized:  # a mirror may hold only originals
                self._ask_for_original(request)
            case Failed(Reason.UNREACHABLE) if request.failures + 1 < settings.attempts:
                self._enqueue(replace(request, failures=request.failures + 1))
                return max(outcome.wait_s, settings.backoff_s * 2.0**request.failures)
            case _:
                self._finished[request.url] = outcome
        return outcome.wait_s if isinstance(outcome, Failed) else 0

    def _ask_for_original(self, request: Request) -> None:
        """Queues a photo again in the size that its row names, in place of the smaller copy."""
        self._enqueue(Request(request.url, mirrored(request.url, self._settings.mirrors)))
