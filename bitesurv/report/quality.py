"""Gathers what the foot of the report says: how good the night's data and the models are, and which
optional inputs the score lacked."""

import json
from dataclasses import dataclass

from bitesurv.errors import Reason
from bitesurv.language.words import Words
from bitesurv.report.timeline import Row
from bitesurv.surveillance.workspace import Workspace


@dataclass(frozen=True)
class DataQuality:
    """The figures about the data and the models that the foot of the map page shows."""

    run: Row | None
    """The latest night's row of `runs`."""
    night: list[Row]
    left_off: list[tuple[str, int]]
    models: list[Row]
    accuracy: list[Row]
    """The accuracy for each taxon, from the source by which the latest models are corrected."""
    used: list[str]
    """The names of the optional inputs that the store has. `lacked` names the others."""
    lacked: list[str]


def assess_quality(workspace: Workspace, words: Words) -> DataQuality:
    """Returns the figures for the foot of the report, with names in the report's language."""
    runs = workspace.rows(
        "from runs where night is not null and undone_at is null order by night desc limit 1"
    )
    run = runs[0] if runs else None
    models = json.loads(run["models"] or "[]") if run else []
    left_off = workspace.execute(
        "select left_off, count(*) from encounters where left_off is not null "
        "group by left_off order by 2 desc, 1"
    ).fetchall()
    accuracy = workspace.rows(
        "from model_accuracy where drives_correction and models_version = ? and photos > 0",
        run["models_version"] if run else None,
    )
    given = {
        name: workspace.value(query) > 0 for name, query in _optional_input_queries(words).items()
    }
    night, reasons, tasks = (
        workspace.rows("from night_counts"),
        _left_off_names(words),
        _task_names(words),
    )
    return DataQuality(
        run=run,
        night=[
            row | {"name": _status_in_words(words, row["status"], row["reason"])} for row in night
        ],
        left_off=[(reasons[reason], count) for reason, count in left_off],
        models=[model | {"task": tasks.get(model["task"], model["task"])} for model in models],
        accuracy=list(accuracy),
        used=[name for name in given if given[name]],
        lacked=[name for name in given if not given[name]],
    )


def _optional_input_queries(words: Words) -> dict[str, str]:
    """Returns a query that counts the rows of each optional input, by its translated name."""
    _ = words.gettext
    return {
        _("a table of effort"): "select count(*) from record_effort",
        _("temperatures"): "select count(*) from record_temperatures",
        _("past cases"): "select count(*) from record_cases",
        _("trap results"): "select count(*) from record_traps",
        _("population"): "select count(population) from regions",
        _("where pathogens circulate"): "select count(*) from record_pathogens",
    }


def _status_in_words(words: Words, status: str, reason: str | None) -> str:
    """Returns a submission's status and its reason in the report's language."""
    _ = words.gettext
    statuses = {
        "classified": _("Classified"),
        "uncertain": _("Uncertain"),
        "duplicate": _("Duplicate"),
        "rejected": _("Rejected"),
    }
    reasons: dict[str, str] = {
        Reason.NO_PHOTO: _("neither a photo nor a label"),
        Reason.ABSENT: _("record of absence"),
        Reason.WITHDRAWN: _("withdrawn"),
        Reason.MISSING: _("missing"),
        Reason.OUTSIDE_ROOT: _("outside the photos' folder"),
        Reason.FORBIDDEN_URL: _("forbidden address"),
        Reason.UNREACHABLE: _("unreachable"),
        Reason.CORRUPT: _("corrupt"),
        Reason.UNSUPPORTED_FORMAT: _("unsupported format"),
        Reason.DECODER_FAILED: _("decoder failed"),
        Reason.TOO_LARGE: _("too large"),
        Reason.TOO_SMALL: _("too small"),
        Reason.BLURRED: _("blurred"),
        Reason.BADLY_EXPOSED: _("badly exposed"),
        Reason.IRRELEVANT: _("irrelevant"),
        "review": _("by a reviewer"),
    }
    name = statuses.get(status, status)
    return f"{name}: {reasons.get(reason, reason)}" if reason else name


def _left_off_names(words: Words) -> dict[str, str]:
    """Returns the translated name of each reason for leaving a report off the map."""
    _ = words.gettext
    return {
        "no_place": _("No place"),
        "outside_regions": _("Outside every region"),
        "imprecise_place": _("Place too imprecise for its region"),
        "no_date": _("No date"),
        "implausible_date": _("A date years before all others, probably mistyped"),
        "historical": _("Old records, years before all others"),
        "trap_catch": _("Trap catches, which count only as presences"),
        "imprecise_date": _("Dates that span several periods"),
    }


def _task_names(words: Words) -> dict[str, str]:
    """Returns the translated name of each model's task."""
    _ = words.gettext
    return {
        "gate": _("Insect, skin or neither"),
        "insect": _("Kind of insect"),
        "skin": _("Kind of bite"),
        "skin_condition": _("Skin condition"),
    }
