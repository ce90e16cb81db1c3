"""The episodes in today's tables that could raise an alert, or keep one standing."""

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

_VECTOR_THERE = {
    "established": "The vector ({}) is established there.",
    "recorded": "The vector ({}) has been recorded there, and is not known to be established.",
    "unconfirmed": "The vector ({}) may be there: it is reported, but no person has confirmed a "
    "species that carries the disease.",
    "not_recorded": "The vector ({}) is not recorded there.",
    "no_data": "There are no data on the vector ({}) there.",
}


@dataclass(frozen=True, slots=True)
class Episode:
    kind: str
    region: str
    taxon: str
    disease: str | None
    period_start: date | None
    first: int | None
    """The numbers of its first and last periods. None for a record without a date."""
    last: int | None
    message: str | None
    """None for one that only keeps an alert standing."""
    opens: bool = False
    """It is news now, so its alert is opened and sent."""
    stays_open: bool = False
    """It is not over, so an alert that is open stays so."""
    subjects: tuple[str, ...] = ()
    """The diseases that share its alert, if there are several."""
    renames: str | None = None
    """The label whose alert becomes this species' own."""

    @property
    def subject(self) -> str:
        return self.disease or self.taxon


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def find_episodes(workspace: Workspace) -> list[Episode]:
    settings, periods = workspace.settings.alerts, workspace.calendar.periods
    quiet, current = periods(settings.quiet_weeks), periods(settings.current_weeks)
    workspace.set(quiet_periods=quiet, today=date.today())
    newest = workspace.value("select max(period) from periods") or 0
    return [
        *_high_risk(workspace),
        *as_episodes(_unusual_counts(workspace), quiet, newest - current),
        *_arrivals(workspace, newest - current),
        *_local_cases(workspace, current),
    ]


def _high_risk(workspace: Workspace) -> Iterator[Episode]:
    diseases = workspace.diseases
    trap_lag = workspace.calendar.periods(workspace.settings.surveillance.provisional_weeks)
    vectors = {name: diseases.vector_words(name) for name in diseases.names}
    for row in workspace.rows("from high_risk_episodes"):
        # Traps' results come late. Reports may be too few on a period's first days.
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
    """Joins signals of one period each. One with a message starts an episode; any prolongs it."""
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


def _unusual_counts(workspace: Workspace) -> Iterator[Episode]:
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


def _arrivals(workspace: Workspace, current_from: int) -> Iterator[Episode]:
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


def _local_cases(workspace: Workspace, current: int) -> Iterator[Episode]:
    if not workspace.value("select count(*) from record_cases where not imported"):
        return
    diseases = workspace.diseases
    for row in workspace.rows("from local_case_episodes"):
        disease, cases = row["disease"], row["cases"]
        if disease not in diseases.names:  # the table of diseases has lost it since
            continue
        message = (
            f"{cases:,.10g} locally acquired case{'' if cases == 1 else 's'} of "
            f"{diseases.words(disease)} in {row['region']}. "
        ) + _VECTOR_THERE[row["vector"]].format(diseases.vector_words(disease))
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
