"""`bitesurv serve`."""

from contextlib import suppress
from typing import Annotated

import typer

from bitesurv.cli.common import ConfigOption, stdout


def serve(
    store: Annotated[
        str | None, typer.Option(metavar="DIR", help="A store to review, whose models are used.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs a token in BITESURV_TOKEN.")
    ] = "127.0.0.1",
    config: ConfigOption = None,
) -> None:
    """Start the REST API, a page for trying a photo and, with a store, the review page."""
    from bitesurv.server import listening
    from bitesurv.settings import load_settings

    def announce(address: str) -> None:
        if store:
            stdout.print(f"Review:      {address}/review")
        stdout.print(f"Try a photo: {address}/try\nAPI:         {address}/docs\nCtrl-C stops it.")

    with suppress(KeyboardInterrupt):
        listening.serve(load_settings(config), store, host, port, announce)
