"""The `bitesurv serve` command starts the web server."""

from contextlib import suppress
from typing import Annotated

import typer

from bitesurv.cli.common import OverrideOption, stderr, stdout


def serve(
    store: Annotated[
        str | None, typer.Option(metavar="DIR", help="A store to review, whose settings are used.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs a token in BITESURV_TOKEN.")
    ] = "127.0.0.1",
    config: OverrideOption = None,
) -> None:
    """Start the review page, the REST API and a page for trying a photo.

    The review page needs a store.

    Example: bitesurv serve --store store
    """
    from bitesurv.server import listening

    def announce(address: str) -> None:
        """Prints the addresses of the server's pages, once it is listening."""
        if store:
            stdout.print(f"Review:      {address}/review")
        stdout.print(f"Try a photo: {address}/try\nAPI:         {address}/docs\nCtrl-C stops it.")

    with suppress(KeyboardInterrupt):
        listening.serve(store, config, host, port, announce, stderr.print)
