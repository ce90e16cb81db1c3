"""This script runs `bitesurv run` with the options in a TOML file.

A scheduler or `ray job submit` starts it as `python jobs/nightly.py [JOB.toml]`.
"""

import os
import sys
import tomllib
from pathlib import Path

from bitesurv.cli.main import main


def arguments(job_file: Path) -> list[str]:
    """Returns the command line for a job file, whose keys are options of `bitesurv run`."""
    job = tomllib.loads(job_file.read_text(encoding="utf-8-sig"))
    inputs = job.pop("inputs", [])
    for key, value in job.items():
        if isinstance(value, dict):
            raise ValueError(f"[{key}] belongs in the settings, a file that `config` names.")
    # `ray job submit` sets this variable.
    if "RAY_ADDRESS" in os.environ:
        job.setdefault("address", os.environ["RAY_ADDRESS"])
    options = [f"--{key.replace('_', '-')}={value}" for key, value in job.items()]
    return ["run", *options, "--", *([inputs] if isinstance(inputs, str) else inputs)]


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_suffix(".toml")
    try:
        sys.argv[1:] = arguments(path)
    except (OSError, ValueError) as error:
        print(f"Error: can't read the job in {path}: {error}", file=sys.stderr)
        sys.exit(2)
    os.chdir(path.parent)
    main()
