"""The `bitesurv demo` command fills a store with made-up data, to try the other commands on."""

from pathlib import Path
from typing import Annotated

import typer

from bitesurv.cli.common import stderr
from bitesurv.errors import InputError


def demo(
    store: Annotated[str, typer.Option(metavar="DIR", help="A folder for the demo.")] = "out",
    photo_weeks: Annotated[
        int,
        typer.Option(min=1, help="How many of the last weeks have photos. The rest have labels."),
    ] = 4,
    seed: Annotated[int, typer.Option(min=0, help="Another seed draws another season.")] = 0,
) -> None:
    """Make up a season of reports and drawn photos, and run a real night on it.

    The demo has small models of its own. Its inputs and settings are in the store's folder `demo`.
    Your first run of your own on that store deletes the demo, and keeps any settings that you gave.

    Example: bitesurv demo --store out
    """
    if "://" in store:
        raise InputError("The demo needs a folder as its store.")
    stderr.print(f"Drawing a season and fitting its models, in {Path(store, 'demo')}")

    from bitesurv.cli.commands.run import run_job
    from bitesurv.demo.job import prepare_demo

    try:
        job = prepare_demo(Path(store), photo_weeks, seed)
    except OSError as error:
        raise InputError(f"Can't write the demo to {store}: {error}") from error
    run_job(job)
