"""This module shows a night's progress: as bars in a terminal, or as occasional lines in a log."""

import time
from typing import Self

from rich import progress as bars

from bitesurv.cli.common import stderr
from bitesurv.night.context import Progress

_LOG_EVERY_S = 30


class TerminalProgress(Progress):
    """Shows a night's progress and notes on standard error. Bars are drawn inside a `with`."""

    def __init__(self) -> None:
        super().__init__()
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(elapsed_when_finished=True),
            console=stderr,
            disable=not stderr.is_terminal,
        )
        self._tasks: dict[str, bars.TaskID] = {}
        self._logged: dict[str, float] = {}

    def __enter__(self) -> Self:
        if stderr.is_terminal:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if stderr.is_terminal:
            self._bars.stop()

    def note(self, message: str) -> None:
        """Prints a message for the user on standard error."""
        stderr.print(message)

    def changed(self, stage: str) -> None:
        """Updates a stage's bar or, without a terminal, prints its count if a line is due."""
        count = self.stages[stage]
        if not count.total:
            return
        if stage not in self._tasks:
            self._tasks[stage] = self._bars.add_task(stage)
        self._bars.update(self._tasks[stage], total=count.total, completed=count.done)
        is_due = time.monotonic() - self._logged.get(stage, -_LOG_EVERY_S) >= _LOG_EVERY_S
        if is_due and not stderr.is_terminal:
            self._logged[stage] = time.monotonic()
            stderr.print(f"{stage}: {count.done:,} of {count.total:,}")
