"""How far each stage has come."""

from dataclasses import dataclass, field


@dataclass
class Count:
    total: int
    done: int = 0


@dataclass
class Progress:
    """The terminal's subclass draws it. This one only counts, to say what is left on a failure."""

    stages: dict[str, Count] = field(default_factory=dict)

    def begin(self, stage: str, total: int) -> None:
        self.reach(stage, 0, total)

    def reach(self, stage: str, done: int, total: int) -> None:
        self.stages[stage] = Count(total, done)
        self.changed(stage)

    def advance(self, stage: str, done: int) -> None:
        self.stages[stage].done += done
        self.changed(stage)

    def changed(self, stage: str) -> None:
        pass

    def note(self, message: str) -> None:
        pass

    @property
    def left(self) -> str:
        unfinished = [
            f"{stage.lower()} ({count.total - count.done:,} of {count.total:,})"
            for stage, count in self.stages.items()
            if count.done < count.total
        ]
        return ", ".join([*unfinished, "committing and publishing the night"])
