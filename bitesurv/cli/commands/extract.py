"""The `bitesurv extract` command writes a copy of the tables for other programs and people."""

import signal
from typing import Annotated

import typer

from bitesurv.cli.common import StoreOption, resumable, stdout
from bitesurv.errors import InputError
from bitesurv.extract.options import Dataset, Detail, ExtractFormat, Licence, Publisher

_FINEST_GRID, _COARSEST_GRID = 0.001, 5


def extract(
    store: StoreOption,
    form: Annotated[
        ExtractFormat,
        typer.Option("--format", help="Parquet, CSV, a GeoPackage or a Darwin Core Archive."),
    ],
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A folder for parquet and csv, or else a file.")
    ],
    grid: Annotated[
        float | None,
        typer.Option(metavar="DEGREES", help=f"How coarse places are. By default {Detail.grid}."),
    ] = None,
    exact_places: Annotated[
        bool, typer.Option("--exact-places", help="Keep places exact, still without reporters.")
    ] = False,
    everything: Annotated[
        bool,
        typer.Option(
            "--everything", help="Keep exact places, pseudonyms, ids, links and free text."
        ),
    ] = False,
    title: Annotated[str | None, typer.Option(help="For dwca: the archive's title.")] = None,
    publisher: Annotated[str | None, typer.Option(help="For dwca: your organisation.")] = None,
    contact: Annotated[str | None, typer.Option(help="For dwca: its mail address.")] = None,
    licence: Annotated[
        Licence | None,
        typer.Option(case_sensitive=False, help=f"For dwca. By default {Dataset.licence}."),
    ] = None,
    include: Annotated[
        list[Publisher] | None,
        typer.Option(
            help="For dwca: also this platform's reports, which have their own publisher."
        ),
    ] = None,
) -> None:
    """Write the tables for other programs, with coarse places and no reporters.

    Example: bitesurv extract --store store --format csv --out sheets
    """
    is_exact = exact_places or everything
    if grid is not None and is_exact:
        raise InputError("Choose either --grid or exact places.")
    if grid is not None and not _FINEST_GRID <= grid <= _COARSEST_GRID:
        raise InputError(f"--grid is in degrees, from {_FINEST_GRID} to {_COARSEST_GRID}.")
    if form is not ExtractFormat.DWCA and (title or publisher or contact or licence or include):
        raise InputError("--title, --publisher, --contact, --licence and --include are for dwca.")
    detail = Detail(None if is_exact else grid or Detail.grid, everything)
    dataset = Dataset(
        title or Dataset.title, publisher, contact, licence or Dataset.licence, tuple(include or ())
    )
    from bitesurv.extract.job import write_extract

    # SIGTERM is treated like Ctrl-C, so that a half-written extract is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with resumable(f"{out} is as it was."):
        for line in write_extract(store, form, out, detail, dataset):
            stdout.print(line)
