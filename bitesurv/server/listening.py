"""Starts the server for `bitesurv serve`: reads its settings and its token, and opens its
socket."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn

from bitesurv.errors import InputError
from bitesurv.server.guard import required_token
from bitesurv.store.opening import open_store
from bitesurv.store.settings import settings_for_call


def serve(
    location: str | None,
    config: Path | None,
    host: str,
    port: int,
    on_ready: Callable[[str], None],
    notify: Callable[[str], object],
) -> None:
    """Runs the server until it is interrupted. `on_ready` is called with the server's address once
    the models are loaded."""
    store = open_store(location, notify=notify) if location else None
    settings = settings_for_call(store, config, notify)
    token = required_token(host, settings.server)

    # This import is slow, so a wrong call is refused before it.
    from bitesurv.server.app import create_app

    with _listening_socket(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        app = create_app(settings, store, token, on_ready=lambda: on_ready(address))
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("bitesurv").setLevel(logging.INFO)
        # Uvicorn's access log would hold clients' addresses, and whatever they put in a URL.
        options = uvicorn.Config(
            app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=10
        )
        uvicorn.Server(options).run([listener])


def _listening_socket(host: str, port: int) -> socket.socket:
    """Returns a socket that listens on the host and port, or raises `InputError`."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"Can't listen on {host}, port {port}: {error.strerror}.") from error
    # Without this option, each answer would be delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
