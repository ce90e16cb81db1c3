"""Runs batches on Ray: a private instance on loopback, or an existing cluster.

No other module imports Ray.
"""

import ipaddress
import logging
import os
import pickle
import secrets
import shutil
import signal
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any
from urllib.parse import urlsplit

from bitesurv.errors import IncompleteError, InputError
from bitesurv.executor.backend import KEEP_BUFFERS, ONE_THREAD, usable_cores

_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0"}
_RESOURCES_KEPT_S = 1
_MIN_TEMPORARY_BYTES = 10 << 20
_OBJECT_STORE_BYTES = 128 << 20  # only rows pass through it; pixels go by way of the store


def check_address(address: str) -> None:
    """Refuses to join a Ray on another machine unless token authentication is on.

    Without a token, whoever can reach its ports can run code on it.
    """
    if not _is_loopback(address) and os.environ.get("RAY_AUTH_MODE") != "token":
        raise InputError(
            f"Joining Ray at {address} needs its token: set RAY_AUTH_MODE=token, and "
            "RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH."
        )


def _host(address: str) -> str:
    return urlsplit(address if "//" in address else f"//{address}").hostname or ""


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(_host(address)).is_loopback
    except ValueError:
        return _host(address) == "localhost"


def _check_room_for_logs() -> None:
    """Raises `IncompleteError` if the temporary folder has no room for Ray's logs.

    Ray itself would wait for half a minute, and then name no cause.
    """
    folder = os.environ.get("RAY_TMPDIR") or os.environ.get("TMPDIR") or "/tmp"
    if os.path.isdir(folder) and shutil.disk_usage(folder).free < _MIN_TEMPORARY_BYTES:
        raise IncompleteError(
            f"No space left in the temporary folder {folder}, where Ray keeps its logs. "
            "Free some, or set TMPDIR to another folder."
        )


def _without_api_server() -> AbstractContextManager[Any]:
    """Returns a context in which Ray starts without its API server.

    Even with the dashboard and usage reports off, that server would start, and ask the cloud
    metadata addresses where it is. No setting stops that, so a private method is replaced.
    """
    from pkgutil import resolve_name
    from unittest.mock import patch

    import ray

    try:
        node = resolve_name("ray._private.node:Node")
        # Replacing a method that the head no longer calls would succeed, and stop nothing.
        is_called = "start_api_server" in node.start_head_processes.__code__.co_names
        is_as_expected = is_called and callable(node.start_api_server)
    except (ImportError, AttributeError):
        is_as_expected = False
    if not is_as_expected:
        raise InputError(
            f"Ray {ray.__version__} was not started, since bitesurv can't keep this version from "
            "asking cloud metadata addresses. Install bitesurv again, which brings a Ray that fits."
        )
    return patch.object(node, "start_api_server")


def _call(pickled: bytes) -> Any:
    """Runs any work on its batch, so that one Ray task serves every stage."""
    work, batch = pickle.loads(pickled)
    return work(batch)


class RayBackend:
    """Runs batches on the Ray cluster at an address, or without one on a Ray that it starts."""

    def __init__(self, address: str | None) -> None:
        os.environ.update(_QUIET)  # Ray reads these as it is imported
        if address is None or _is_loopback(address):
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps it on loopback
        if address is None:
            _check_room_for_logs()
            os.environ.update(ONE_THREAD | KEEP_BUFFERS, RAY_AUTH_MODE="token")
            os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        import ray
        from ray import exceptions

        local_options: dict[str, Any] = {
            "num_cpus": usable_cores(),
            "include_dashboard": False,
            "object_store_memory": _OBJECT_STORE_BYTES,
            "resources": {"TPU": 0},  # Ray would ask a metadata address about a TPU that it found
        }
        without_api_server = _without_api_server()
        on_terminate = signal.getsignal(signal.SIGTERM)
        try:
            with without_api_server:
                ray.init(
                    address or "local",
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    **({} if address else local_options),
                )
        except Exception as error:  # Ray may raise a bare Exception when a part does not start
            raise IncompleteError(f"Ray at {address or 'this machine'} failed: {error}") from error
        signal.signal(signal.SIGTERM, on_terminate)
        self._ray = ray
        self._resources: dict[str, float] = {}
        self._resources_due = 0.0
        # Workers outlive their tasks, so that each loads its models once. The pool does retries.
        self._task = ray.remote(max_retries=0, max_calls=0)(_call)
        self.crashes: tuple[type[BaseException], ...] = (
            exceptions.WorkerCrashedError,
            exceptions.NodeDiedError,
            exceptions.LocalRayletDiedError,
            exceptions.ObjectLostError,
            exceptions.OutOfMemoryError,
        )

    @property
    def cores(self) -> int:
        return max(1, self._count("CPU"))

    @property
    def gpus(self) -> int:
        return self._count("GPU")

    def submit(self, work: Callable[[Any], Any], batch: Any, *, gpu: bool) -> Future[Any]:
        task = self._task.options(num_gpus=1, num_cpus=0) if gpu else self._task
        # Ray passes bytes as they are, and its own pickling would cost the driver twice as much.
        reference = task.remote(pickle.dumps((work, batch)))
        future: Future[Any] = reference.future()
        return future

    def close(self) -> None:
        self._ray.shutdown()

    def _count(self, resource: str) -> int:
        """Returns how much the cluster has. Nodes come and go, but asking costs a request."""
        if time.monotonic() >= self._resources_due:
            self._resources = self._ray.cluster_resources()
            self._resources_due = time.monotonic() + _RESOURCES_KEPT_S
        return int(self._resources.get(resource, 0))
