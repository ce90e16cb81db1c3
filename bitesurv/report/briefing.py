"""Gathers what the bulletin at the top of the report says: where exposure is high, what has
changed, the counts, the alerts and the first detections."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from bitesurv.report.timeline import Row, list_feeds, scoring_positions
from bitesurv.report.words import Words
from bitesurv.surveillance.alerts.signals import HIGH_RISK, INTRODUCED, LOCAL_CASES, UNUSUAL_COUNT
from bitesurv.surveillance.workspace import Workspace

_SCORED_LEVELS = ("low", "moderate", "high")
_CHANGES = ("up", "new", "lost", "down")
_ALERTS_BY_URGENCY = (LOCAL_CASES, INTRODUCED, UNUSUAL_COUNT, HIGH_RISK)


@dataclass(frozen=True)
class Briefing:
    """The contents of the bulletin, as `templates/briefing.html` shows them."""

    high: list[Row]
    scored_regions: int
    compared_with: Row | None
    """The last earlier period that can have scores."""
    changes: list[Row]
    counts: list[Row]
    alerts: list[Row]
    first_records: list[Row]
    to_review: int
    """The number of possible first detections that only the model has seen."""


def diseases_shown(workspace: Workspace, words: Words) -> list[Row]:
    """Returns the diseases that the report offers, in the order of their table, each with its names
    in the report's language and the labels that count as its vectors."""
    diseases = workspace.diseases
    return [
        {
            "id": name,
            "name": words.name(diseases.words(name)),
            "taxa": diseases.labels(name),
            "vector": words.name(diseases.vector_words(name)),
            "counted": _taxa_in_words(workspace, words, diseases.labels(name)),
        }
        for name in diseases.names
        if diseases.labels(name)
    ]


def _taxa_in_words(workspace: Workspace, words: Words, taxa: list[str]) -> str:
    """Returns the taxa's names as one phrase in the report's language."""
    return words.listed([words.name(workspace.taxonomy.words(taxon)) for taxon in taxa])


def build_briefing(
    workspace: Workspace, words: Words, diseases: list[Row], periods: list[Row], current: int
) -> Briefing:
    """Returns the bulletin for the period at position `current` in `periods`."""
    before = max((at for at in scoring_positions(periods) if at < current), default=-1)
    levels = _compared_levels(workspace, diseases, current, before)
    changes = _one_disease_per_vector(
        (row for row in levels if row["change"]), "level_before", "level"
    )
    findings = _alerts_and_first_records(workspace, words, diseases)
    return Briefing(
        high=_one_disease_per_vector(row for row in levels if row["level"] == "high"),
        scored_regions=len({row["shape"] for row in levels if row["level"]}),
        compared_with=periods[before] if before >= 0 else None,
        changes=sorted(_merge_equal_changes(changes), key=_change_order),
        counts=_compared_counts(workspace, words, diseases, periods[current]["period"])
        if periods
        else [],
        alerts=[row for row in findings if row["kind"] in _ALERTS_BY_URGENCY],
        first_records=[row for row in findings if row["kind"] not in _ALERTS_BY_URGENCY],
        to_review=workspace.value("select count(*) from review_requests where priority = 1"),
    )


def _compared_levels(
    workspace: Workspace, diseases: list[Row], current: int, before: int
) -> list[Row]:
    """Returns a row for each region and disease that has a score at either of two positions on the
    slider, with both levels and the kind of change. The highest score comes first."""
    rows = workspace.rows(
        "select shape, list_position(?, disease) - 1 as number, now.level, now.score, "
        "now.score_low, now.score_high, now.circulates, before.level as level_before, "
        "now.temperature_factor < least(1, before.temperature_factor) as by_temperature "
        "from (from shown_risk where position = ? and score >= 0) as now "
        "full join (from shown_risk where position = ? and score >= 0) as before "
        "using (region_number, disease) join drawn using (region_number) where number is not null "
        "order by now.exact_score desc, before.exact_score desc, shape, number",
        [disease["id"] for disease in diseases],
        current,
        before,
    )
    for row in rows:
        row["disease"] = diseases[row["number"]]
        row["change"] = _kind_of_change(row["level_before"], row["level"])
    return rows


def _one_disease_per_vector(rows: Iterable[Row], *also_equal: str) -> list[Row]:
    """Keeps one of the rows that have the same region, vector and columns `also_equal`, since
    diseases that share a vector would repeat one another.

    A disease that circulates is preferred, and then the first in the table of diseases.
    """

    def key(row: Row) -> tuple[object, ...]:
        return row["shape"], row["disease"]["vector"], *(row[column] for column in also_equal)

    rows = list(rows)
    ranked = sorted(rows, key=lambda row: (bool(row["circulates"]), -row["number"]))
    chosen = {key(row): row for row in ranked}
    return [row for row in rows if chosen[key(row)] is row]


def _merge_equal_changes(changes: list[Row]) -> list[Row]:
    """Merges a region's rows whose level changed in the same way into one, which lists their
    `vectors`."""
    lines: dict[tuple[object, ...], Row] = {}
    for row in changes:
        key = row["shape"], row["level_before"], row["level"], row["by_temperature"]
        lines.setdefault(key, row | {"vectors": []})["vectors"].append(row["disease"]["vector"])
    return list(lines.values())


def _kind_of_change(before: str | None, now: str | None) -> str | None:
    """Returns how a level changed: `up`, `down`, `new`, `lost`, or None if there is no news.

    A region that only now has enough reports has not risen. It is `new` if its level is high.
    """
    if now is None:
        return "lost"
    if before is None:
        return "new" if now == "high" else None
    if before == now:
        return None
    return "up" if _SCORED_LEVELS.index(now) > _SCORED_LEVELS.index(before) else "down"


def _change_order(row: Row) -> tuple[bool, int]:
    """Returns the key that sorts changes: those to or from `high` first, and then by kind."""
    return "high" not in (row["level"], row["level_before"]), _CHANGES.index(row["change"])


def _compared_counts(
    workspace: Workspace, words: Words, diseases: list[Row], period: int
) -> list[Row]:
    """Returns the rows of the bulletin's table of counts. Each has the released counts in the
    period, in the one before, and a year earlier."""
    workspace.set_variables(
        compared_periods=[period, period - 1, period - workspace.calendar.years(1)]
    )
    rows = workspace.rows(
        "select feed, item, list({'is_gap': is_gap, 'reports': reports} order by period desc) "
        "as counts from bulletin_counts group by all"
    )
    _ = words.gettext
    vectors = [x for x in workspace.labels if any(x in disease["taxa"] for disease in diseases)]
    names = {
        ("insects", "insects"): _("All insect reports"),
        **{("insects", label): _taxa_in_words(workspace, words, [label]) for label in vectors},
        ("bite", "bite"): _("Bites"),
        ("breeding_site", "breeding_site"): _("Breeding sites"),
        **{("traps", x["id"]): _("%(vector)s in traps", vector=x["vector"]) for x in diseases},
    }
    found = {(row["feed"], row["item"]): row["counts"] for row in rows}
    # Diseases may share a vector, whose trap counts are listed only once.
    by_name: dict[str, Row] = {}
    for key, name in names.items():
        if key in found:
            by_name.setdefault(name, {"name": name, "counts": found[key]})
    return list(by_name.values())


def _alerts_and_first_records(workspace: Workspace, words: Words, diseases: list[Row]) -> list[Row]:
    """Returns the open alerts, the most urgent kind first, and then the past year's first records.
    Each row has its disease and its vector's name in the report's language."""
    rows = workspace.rows(
        "select alert_id, kind, taxon, disease as disease_id, shown_findings.region, shape, "
        "start_of(period) as since, periods.name as period_name from shown_findings "
        "left join drawn using (region_number) left join periods using (period) "
        "order by list_position(?, kind), since desc, shown_findings.region, taxon, disease",
        _ALERTS_BY_URGENCY,
    )
    by_id = {disease["id"]: disease for disease in diseases}
    for row in rows:
        taxa, own = row["taxon"].split(", "), by_id.get(row["disease_id"])
        label = getattr(workspace.taxonomy.taxa.get(taxa[0]), "label", taxa[0])
        row["disease"] = own or next((x for x in diseases if label in x["taxa"]), None)
        row["vector"] = own["vector"] if own else _taxa_in_words(workspace, words, taxa)
        row["disease_name"] = words.name(workspace.diseases.words(row["disease_id"] or ""))
    return rows


def stale_warning(workspace: Workspace, today: date) -> str | None:
    """Returns a warning about feeds that have stopped, or None if none has. It is for the terminal,
    and so always in English."""
    feeds = list_feeds(workspace, Words("en"), today)
    return " ".join(feed.warning for feed in feeds if feed.is_stale) or None
