"""This module finds the episodes in today's tables that could raise an alert, or that keep an alert
from being retracted."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

from bitesurv.surveillance.alerts.messages import AlertWording
from bitesurv.surveillance.alerts.unusual_counts import find_unusual
from bitesurv.surveillance.series import Series, keys_of
from bitesurv.surveillance.workspace import Workspace

HIGH_RISK, UNUSUAL_COUNT = "high_risk", "unusual_count"
INTRODUCED, LOCAL_CASES = "introduced", "local_cases"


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


def find_episodes(workspace: Workspace, *, with_confirmed: bool = True) -> list[Episode]:
    """Returns the episodes of all four kinds in the workspace's data, past ones included.

    Without `with_confirmed`, arrivals and local cases are left out.
    """
    settings, periods = workspace.settings.alerts, workspace.calendar.periods
    quiet, current = periods(settings.quiet_weeks), periods(settings.current_weeks)
    workspace.set_variables(quiet_periods=quiet)
    newest = workspace.value("select max(period) from periods") or 0
    episodes = [
        *_high_risk_episodes(workspace),
        *as_episodes(_unusual_count_signals(workspace), quiet, newest - current),
    ]
    if with_confirmed:
        episodes += _arrival_episodes(workspace, newest - current)
        episodes += _local_case_episodes(workspace, current)
    return episodes


def _high_risk_episodes(workspace: Workspace) -> Iterator[Episode]:
    """Yields an episode for each stretch in which a region's risk level is high, or nearly so."""
    diseases = workspace.diseases
    trap_lag = workspace.calendar.periods(workspace.settings.surveillance.provisional_weeks)
    rows = workspace.rows("from high_risk_episodes")
    wording = AlertWording.about(workspace, {row["region"] for row in rows})
    for row in rows:
        # An episode outlasts a few periods without a score, since traps' results come late, and a
        # period's first days may bring too few reports.
        lag = trap_lag if row["at_last"]["basis"] == "traps" else 0
        unscored = row["periods_without_score"]
        lasts = unscored is not None and unscored <= max(lag, 1)
        shown = row["at_last"] if lasts else row["at_first"]
        disease = row["at_first"]["disease"]
        still = lasts and row["last"] > row["first"]
        yield Episode(
            HIGH_RISK,
            row["region"],
            ", ".join(diseases.labels(disease)),
            disease,
            row["period_start"],
            row["first"],
            row["last"],
            wording.high_risk(row, shown, still=still) if row["can_raise"] else None,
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
    workspace.set_variables(tested_labels=labels)
    rows = workspace.arrays("from tested_counts order by region_number, period, label")
    # Each cell has a row for each label.
    region, period = (rows[name][:: len(labels)] for name in ("region_number", "period"))
    counts, totals, plain_counts, plain_totals = (
        rows[name].reshape(-1, len(labels))
        for name in ("weight", "all_weight", "reports", "all_reports")
    )
    found = find_unusual(
        region, period, counts, totals, workspace.calendar, workspace.settings.alerts
    )

    keys = keys_of(region, period)
    count, total = (
        Series(keys, plain).total(keys[found.cell] - found.span + 1, keys[found.cell])
        for plain in (plain_counts, plain_totals)
    )
    names = workspace.arrays("select region from regions order by region_number")["region"]
    periods = {row["period"]: row for row in workspace.rows("from periods")}
    wording = AlertWording.about(workspace, set(names[region[found.cell]]))
    for index, (cell, taxon) in enumerate(zip(found.cell, found.taxon, strict=True)):
        name, number = names[region[cell]], int(period[cell])
        finding = {
            "region": name,
            "label": labels[taxon],
            "count": count[index, taxon],
            "total": total[index, taxon],
            "expected": min(found.expected_share[index], 1) * total[index, taxon],
            "span": found.span[index],
            "by_farrington": found.by_farrington[index],
            "model_changed": any(
                periods.get(number - n, {}).get("model_changed") for n in range(3)
            ),
        }
        is_news = found.strong[index] and rows["has_enough_people"][cell * len(labels)]
        message = wording.unusual_count(finding) if is_news else None
        start = periods[number]["period_start"]
        yield Episode(UNUSUAL_COUNT, name, labels[taxon], None, start, number, number, message)


def _arrival_episodes(workspace: Workspace, current_from: int) -> Iterator[Episode]:
    """Yields an episode for each confirmed arrival of a watched taxon in a region."""
    query = (
        "select *, period_of(first_on) as first, period_of(last_on) as last, "
        "start_of(first) as period_start, (region, taxon) in "
        "(select (region, species) from distribution where status = 'present') as may_be_native "
        "from arrivals"
    )
    rows = workspace.rows(query)
    wording = AlertWording.about(workspace, {row["region"] for row in rows})
    for row in rows:
        region = row["region"]
        is_recent = row["confirmed_lately"] or (row["first"] or 0) >= max(current_from, 1)
        yield Episode(
            INTRODUCED,
            region,
            row["taxon"],
            None,
            row["period_start"],
            row["first"],
            row["last"],
            wording.arrival(row) if row["is_new"] else None,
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
    rows = workspace.rows("from local_case_episodes")
    wording = AlertWording.about(workspace, {row["region"] for row in rows})
    for row in rows:
        disease = row["disease"]
        if disease not in diseases.names:
            # The disease was removed from the table of diseases after its cases were read.
            continue
        yield Episode(
            LOCAL_CASES,
            row["region"],
            ", ".join(diseases.labels(disease)),
            disease,
            row["period_start"],
            row["first"],
            row["last"],
            wording.local_cases(row),
            opens=row["age"] <= current,
            stays_open=row["age"] <= current,
        )
