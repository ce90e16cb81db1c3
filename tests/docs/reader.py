"""Follows a page as a reader would. `docs/contributing/development.md` has the rules."""

import os
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import NamedTuple

import tomli_w

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
_ID = r"\d{8}T\d{6}-[0-9a-f]{6}|\b[0-9a-f]{12}\b"
_DATE = r"\d{4}-\d\d-\d\d"
_SERVER = "http://127.0.0.1:8000"


class Block(NamedTuple):
    lead: str
    kind: str
    text: str


def blocks(page):
    parts = re.split(r"^```(\w*)\n(.*?)^```$", page.read_text("utf-8"), flags=re.M | re.S)
    leads = (prose.strip().rpartition("\n\n")[2] for prose in parts[::3])
    return list(map(Block, leads, parts[1::3], parts[2::3]))


def merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: merged(old.get(key), value) for key, value in new.items()}


class Reader(ExitStack):
    """`stand_ins` maps a heading of the settings to keys that point it at a test's own server."""

    def __init__(self, folder, stand_ins=(), programs=(Path(sys.executable).parent,), **variables):
        super().__init__()
        self.folder, self.stand_ins, self.printed = folder, dict(stand_ins), ""
        self.real = {}  # What the page's ids and addresses are in this run.
        path = os.pathsep.join(map(str, [*programs, os.defpath]))
        self.environment = {"PATH": path, "HOME": str(folder), "LANG": "C.UTF-8"} | variables

    def follow(self, page, leaving_out=()):
        for block in blocks(page):
            if "<!-- not run: " not in block.lead and block.kind not in leaving_out:
                getattr(self, f"_{block.kind}")(block)

    def run(self, script):
        for shown, real in self.real.items():
            script = script.replace(shown, real)
        done = subprocess.run(
            ["bash", "-ec", f"exec 2>&1\n{script}\nprintf '\\n%s' \"$PWD\""],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            timeout=300,
        )
        assert done.returncode == 0, f"{script}\n{done.stdout}"
        self.printed, _, folder = done.stdout.rpartition("\n")
        self.folder = Path(folder)

    def _sh(self, block):
        if not block.text.startswith("bitesurv serve"):
            return self.run(block.text)
        command = ["bash", "-c", f"exec {block.text.strip()} --port 0"]
        pipes = {"stdout": subprocess.PIPE, "text": True}
        server = subprocess.Popen(command, cwd=self.folder, env=self.environment, **pipes)
        self.enter_context(server)
        self.callback(server.terminate)
        self.real[_SERVER] = re.search(r"http://[\d.:]+", server.stdout.readline())[0]
        return None

    def _text(self, block):
        """Each line must be among those printed, in this order."""
        printed = (" ".join(line.lstrip("\ufeff").split()) for line in self.printed.splitlines())
        for line in block.text.splitlines():
            if line != "...":
                found = next(filter(None, map(_pattern(line).fullmatch, printed)), None)
                assert found, f"{line!r} is not in:\n{self.printed}"
                self.real |= zip(re.findall(_ID, line), found.groups(), strict=True)

    def _toml(self, block):
        path = self.folder / "settings.toml"
        settings = merged(tomllib.loads(path.read_text("utf-8")), tomllib.loads(block.text))
        for heading, keys in self.stand_ins.items():
            if f"[{heading}]" in block.text:
                reduce(getitem, heading.split("."), settings).update(keys)
        path.write_text(tomli_w.dumps(settings), "utf-8")

    def _csv(self, block):
        name = re.findall(r"`(\w+\.csv)`", block.lead)[-1]
        (self.folder / name).write_text(block.text, "utf-8")


def _pattern(line):
    """A run's seconds, which follow its status, may differ too."""
    parts = re.split(rf"({_ID}|{_DATE}|\.\.\.|/home/you|(?<=finished )\d+)", " ".join(line.split()))
    patterns = (f"({_ID})" if re.fullmatch(_ID, part) else ".*" for part in parts[1::2])
    return re.compile("".join(re.escape(text) + next(patterns, "") for text in parts[::2]))
