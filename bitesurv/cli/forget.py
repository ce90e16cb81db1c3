"""`bitesurv forget`."""

import unicodedata
from typing import Annotated

import typer

from bitesurv.cli.common import ConfigOption, StoreOption, stdout
from bitesurv.errors import IncompleteError, InputError


def forget(
    store: StoreOption,
    reporter: Annotated[
        str | None, typer.Option(metavar="ID", help="A reporter, as the input names them.")
    ] = None,
    report: Annotated[
        str | None, typer.Option(metavar="ID", help="A report_id, or a photo's submission_id.")
    ] = None,
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="Where several platforms use the id.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Remove a reporter or a report from every file of the store, and keep it from coming back."""
    given = [id_ and unicodedata.normalize("NFC", id_).strip() for id_ in (reporter, report)]
    if "" in given or not any(given):  # an empty --report must not widen to the whole reporter
        raise InputError("Say what to forget, with --reporter ID or --report ID.")

    from bitesurv.forget import erasure
    from bitesurv.forget.request import Request
    from bitesurv.settings import load_settings
    from bitesurv.store.record import Store

    request, settings = Request(given[0], given[1], platform), load_settings(config)
    try:
        done = erasure.forget(Store.open(store), request, settings.store)
    except (OSError, KeyboardInterrupt) as error:
        raise IncompleteError(
            f"{str(error) or 'Stopped.'}\nTraces may be left. Run the same command again."
        ) from error
    stdout.print(f"Submissions forgotten: {done.submissions:,}")
    stdout.print(f"Working copies and downloads deleted: {done.files:,}")
    stdout.print(f"Rebuilt {done.published.database} and {done.published.report}")
    stdout.print("Your input files, backups and copies of the report are not touched.")
