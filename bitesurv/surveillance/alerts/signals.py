"""This module finds the episodes in today's tables that could raise an alert, or that keep an alert
from being retracted. It also words their messages."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from bitesurv.surveillance.alerts.unusual_counts import find_unusual
from bitesurv.surveillance.series import Series, keys_of
from bitesurv.surveillance.workspace import Workspace

HIGH_RISK, UNUSUAL_COUNT = "high_risk", "unusual_count"
INTRODUCED, LOCAL_CASES = "introduced", "local_cases"

_VECTOR_STATUS_TEXTS = {
    "established": "The vector ({}) is established there.",
    "recorded": "The vector ({}) has been recorded there, and is not known to be established.",
    "unconfirmed": "The vector ({}) may be there: it is reported, but no person has confirmed a "
    "species that carries the disease.",
    "not_recorded": "The vector ({}) is not recorded there.",
    "no_data": "There are no data on the vector ({}) there.",
}


@dataclass(frozen=True, slots=True)
class Episode:
    """A stretch of periods in which something that is worth an alert held in one region.

    That is a high risk, an unusual count, a taxon's arrival or local cases, as `kind` says.
    """

    kind: str
    region: str
    taxon: str
    disease: str | None
    period_start: date | None
    first: int | None
    """This and `last` number its first and last periods. Both are None if it has no date."""
    last: int | None
    message: str | None
    """This is the alert's text, or None if the episode can only keep an alert standing."""
    opens: bool = False
    """This is true if the episode is news now, so that its alert is opened and sent."""
    stays_open: bool = False
    """This is true if the episode is not over, so that an open alert stays open."""
    subjects: tuple[str, ...] = ()
    """These are the diseases that share the episode's alert, if there are several."""
    renames: str | None = None
    """This is the label, such as a genus, whose alert this species takes over."""

    @property
    def subject(self) -> str:
        """Returns what the episode is about: its disease if it has one, or else its taxon."""
        return self.disease or self.taxon


def capitalised(text: str) -> str:
    """Returns the text with its first letter in upper case, and the rest unchanged."""
    return text[:1].upper() + text[1:]


def find_episodes(workspace: Workspace) -> list[Episode]:
    """Returns the episodes of all four kinds in the workspace's data, past ones included."""
    settings, periods = workspace.settings.alerts, workspace.calendar.periods
    quiet, current = periods(settings.quiet_weeks), periods(settings.current_weeks)
    workspace.set_variables(quiet_periods=quiet, today=date.today())
    newest = workspace.value("select max(period) from periods") or 0
    return [
        *_high_risk_episodes(workspace),
        *as_episodes(_unusual_count_signals(workspace), quiet, newest - current),
        *_arrival_episodes(workspace, newest - current),
        *_local_case_episodes(workspace, current),
    ]


def _high_risk_episodes(workspace: Workspace) -> Iterator[Episode]:
    """Yields an episode for each stretch in which a region's risk level is high, or nearly so."""
    diseases = workspace.diseases
    trap_lag = workspace.calendar.periods(workspace.settings.surveillance.provisional_weeks)
    vectors = {name: diseases.vector_words(name) for name in diseases.names}
    for row in workspace.rows("from high_risk_episodes"):
        # An episode outlasts a few periods without a score, since traps' results come late, and a
        # period's first days may bring too few reports.
        lag = trap_lag if row["at_last"]["basis"] == "traps" else 0
        unscored = row["periods_without_score"]
        lasts = unscored is not None and unscored <= max(lag, 1)
        shown = row["at_last"] if lasts else row["at_first"]
        disease = row["at_first"]["disease"]
        basis = f"{shown['reports']} insect reports" if shown["basis"] == "reports" else "traps"
        still = ", and still is" if row["rose"] and lasts and row["last"] > row["first"] else ""
        message = (
            f"Exposure to {vectors[disease]} {'rose to' if row['rose'] else 'is'} high in "
            f"{row['region']}{still}: score {shown['score']:.2f} "
            f"({shown['low']:.2f} to {shown['high']:.2f}), from {basis}."
        )
        for name in row["circulating"]:
            message += f" {capitalised(diseases.words(name))} circulates there."
        yield Episode(
            HIGH_RISK,
            row["region"],
            ", ".join(diseases.labels(disease)),
            disease,
            row["period_start"],
            row["first"],
            row["last"],
            message if row["can_raise"] else None,
            opens=lasts and unscored <= lag and not row["is_covered"],
            stays_open=lasts,
            subjects=tuple(row["members"]),
        )


def as_episodes(signals: Iterable[Episode], quiet: int, current_from: int) -> Iterator[Episode]:
    """Joins signals, which are episodes of one period each, into episodes by region and subject.

    A signal with a message starts an episode, and any signal within `quiet` periods prolongs it. An
    episode is open if it lasts until the period `current_from` or later.
    """
    by_subject: dict[tuple[str, str], list[Episode]] = defaultdict(list)
    for signal in sorted(signals, key=lambda signal: (signal.first, not signal.message)):
        joined = by_subject[signal.region, signal.subject]
        if joined and joined[-1].message and (signal.first or 0) - (joined[-1].last or 0) <= quiet:
            joined[-1] = replace(joined[-1], last=signal.last)
        else:
            joined.append(signal)
    for joined in by_subject.values():
        for episode in joined:
            is_current = (episode.last or 0) >= current_from
            yield replace(episode, opens=is_current, stays_open=is_current)


def _unusual_count_signals(workspace: Workspace) -> Iterator[Episode]:
    """Yields an episode of one period wherever a vector has unusually many reports in a region."""
    diseases = workspace.diseases
    carriers = {label for name in diseases.names for label in diseases.labels(name)}
    if not (labels := sorted(carriers - set(workspace.taxonomy.catch_alls))):
        return
    sums = ", ".join(
        f"sum(if(label = '{label}', {measure}, 0))::double as {label}_{measure}"
        for measure in ("weight", "reports")
        for label in labels
    )
    # Uncertain photos stay in the total, so that a share means the same however many there are.
    cells = workspace.arrays(
        "select region_number, released_in as period, sum(weight) as weight, "
        f"sum(reports)::double as reports, {sums} from evidence where released_in is not null "
        "group by region_number, released_in order by region_number, released_in"
    )
    region, period = cells["region_number"], cells["period"]
    counts = np.column_stack([cells[f"{label}_weight"] for label in labels])
    found = find_unusual(
        region, period, counts, cells["weight"], workspace.calendar, workspace.settings.alerts
    )

    keys = keys_of(region, period)
    plain = np.column_stack([cells[f"{label}_reports"] for label in labels] + [cells["reports"]])
    reports = Series(keys, plain).total(keys[found.cell] - found.span + 1, keys[found.cell])
    names = workspace.arrays("select region from regions order by region_number")["region"]
    periods = {row["period"]: row for row in workspace.rows("from periods")}
    unit = workspace.calendar.unit
    for index, cell in enumerate(found.cell):
        name, label = names[region[cell]], labels[found.taxon[index]]
        count, total = reports[index, found.taxon[index]], reports[index, -1]
        words = workspace.taxonomy.words(label)
        message = (
            f"Unusually many reports of {words} in {name}: {count:.0f} of {total:.0f} "
            f"insect reports in {f'one {unit}' if found.span[index] == 1 else f'two {unit}s'}, "
            f"where {'earlier years' if found.by_farrington[index] else f'recent {unit}s'} "
            f"suggest {min(found.expected_share[index], 1) * total:.0f}."
        )
        if any(periods.get(period[cell] - lag, {}).get("model_changed") for lag in range(3)):
            message += " The model changed at this time, which may be the cause."
        start = periods[period[cell]]["period_start"]
        number, news = int(period[cell]), message if found.strong[index] else None
        yield Episode(UNUSUAL_COUNT, name, label, None, start, number, number, news)


def _arrival_episodes(workspace: Workspace, current_from: int) -> Iterator[Episode]:
    """Yields an episode for each confirmed arrival of a watched taxon in a region."""
    query = (
        "select *, period_of(first_on) as first, period_of(last_on) as last, "
        "start_of(first) as period_start from arrivals"
    )
    for row in workspace.rows(query):
        region, previous = row["region"], row["previous_on"]
        words = capitalised(workspace.taxonomy.words(row["taxon"]))
        message = (
            f"{words} introduced again in {region}: first confirmed record since {previous:%B %Y}."
            if previous
            else f"{words} introduced in {region}: first confirmed record."
        )
        is_recent = row["confirmed_lately"] or (row["first"] or 0) >= max(current_from, 1)
        yield Episode(
            INTRODUCED,
            region,
            row["taxon"],
            None,
            row["period_start"],
            row["first"],
            row["last"],
            message if row["is_new"] else None,
            opens=is_recent and not row["is_over"],
            stays_open=not row["is_over"],
            renames=row["label"] if row["names_its_label"] else None,
        )


def _local_case_episodes(workspace: Workspace, current: int) -> Iterator[Episode]:
    """Yields an episode for each outbreak of locally acquired cases of a disease in a region.

    An outbreak is open while its last case is at most `current` periods old.
    """
    if not workspace.value("select count(*) from record_cases where not imported"):
        return
    diseases = workspace.diseases
    for row in workspace.rows("from local_case_episodes"):
        disease, cases = row["disease"], row["cases"]
        if disease not in diseases.names:
            # The disease was removed from the table of diseases after its cases were read.
            continue
        message = (
            f"{cases:,.10g} locally acquired case{'' if cases == 1 else 's'} of "
            f"{diseases.words(disease)} in {row['region']}. "
        ) + _VECTOR_STATUS_TEXTS[row["vector"]].format(diseases.vector_words(disease))
        yield Episode(
            LOCAL_CASES,
            row["region"],
            ", ".join(diseases.labels(disease)),
            disease,
            row["period_start"],
            row["first"],
            row["last"],
            message,
            opens=row["age"] <= current,
            stays_open=row["age"] <= current,
        )
