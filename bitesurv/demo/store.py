"""Drawn and real reports never share a store."""

import json
import shutil
from pathlib import Path

from bitesurv.store.files import SCRATCH, open_files
from bitesurv.store.pseudonyms import KEY
from bitesurv.store.record import DATABASE, Store
from bitesurv.store.tables import RUNS

FOLDER = "demo"
SETTINGS = f"{FOLDER}/settings.toml"
HEADING = "# Made by `bitesurv demo`. The first real night on this store deletes the demo.\n"

# The demo's folder goes last, so that clearing that was cut short is taken up again.
_CONTENTS = (DATABASE, "report", "working", SCRATCH, KEY, FOLDER)


def clear_demo(location: str | Path) -> bool:
    """Deletes what the demo put in a store, if nothing real has been added. Other files stay."""
    settings = Path(location, SETTINGS)
    if not settings.is_file() or not settings.read_bytes().startswith(HEADING.encode()):
        return False
    runs = Store(open_files(location)).read(RUNS, ["settings"])["settings"].to_pylist()
    if not all(json.loads(run)["report"]["drawn_data"] for run in runs):
        return False
    if (record := Path(location, "record")).exists():
        record.rename(Path(location, FOLDER, "record"))  # all at once, so it is never half there
    for path in (Path(location, name) for name in _CONTENTS):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
    return True
