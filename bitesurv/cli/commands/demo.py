"""`bitesurv demo`."""

from pathlib import Path
from typing import Annotated

import typer

from bitesurv.cli.common import stderr
from bitesurv.errors import InputError


def demo(
    store: Annotated[str, typer.Option(metavar="DIR", help="A folder for the demo.")] = "out",
    photo_weeks: Annotated[
        int, typer.Option(min=1, help="The last weeks have photos; the rest are labelled history.")
    ] = 4,
    seed: Annotated[int, typer.Option(min=0, help="Another seed draws another season.")] = 0,
) -> None:
    """Draw a season of photos, and run the real night on it."""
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
