"""Options and consoles that commands share."""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

StoreOption = Annotated[
    str, typer.Option("--store", metavar="DIR", help="The store: a folder or an s3:// address.")
]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings, as TOML.")
]

# Without markup, users' text is printed as it is.
stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
