"""Gathers what `scripts/bulletin.js` needs beside the scores: the diseases, the counts of all
regions, the alerts and the first detections."""

from datetime import date
from typing import Any

from bitesurv.language.words import Words, capitalised, words_in
from bitesurv.report.tables import lead_periods
from bitesurv.report.timeline import Row, list_feeds
from bitesurv.surveillance.alerts.signals import HIGH_RISK, INTRODUCED, LOCAL_CASES, UNUSUAL_COUNT
from bitesurv.surveillance.workspace import Workspace

_ALERTS_BY_URGENCY = (LOCAL_CASES, INTRODUCED, "confirmed", UNUSUAL_COUNT, HIGH_RISK)


def diseases_shown(workspace: Workspace, words: Words) -> list[Row]:
    """Returns the diseases that the report offers, in the order of their table.

    Each has its names in the report's language, the labels that count as its vectors, and the
    position on the slider from which a source of reports covers those.
    """
    diseases = workspace.diseases
    query = "select disease, min(since) - getvariable('first_shown') from coverage group by disease"
    covered_from = dict(workspace.execute(query).fetchall())
    return [
        {
            "id": name,
            "name": words.name(diseases.words(name)),
            "taxa": diseases.labels(name),
            "vector": words.name(diseases.vector_words(name)),
            "counted": _taxa_in_words(workspace, words, diseases.labels(name)),
            "coveredFrom": covered_from.get(name),
        }
        for name in diseases.names
        if diseases.labels(name)
    ]


def _taxa_in_words(workspace: Workspace, words: Words, taxa: list[str]) -> str:
    """Returns the taxa's names as one phrase in the report's language."""
    return words.listed([words.name(workspace.taxonomy.words(taxon)) for taxon in taxa])


def total_counts(
    workspace: Workspace, words: Words, diseases: list[Row], periods: list[Row]
) -> list[Row]:
    """Returns the rows of the bulletin's table of counts.

    A row's `counts` begin `lead_periods` before the slider. Each is a number, or why there is none.
    """
    workspace.set_variables(
        first_compared=periods[0]["period"] - lead_periods(workspace),
        last_compared=periods[-1]["period"],
    )
    found: dict[tuple[str, str], list[int | str]] = {}
    for row in workspace.rows("from bulletin_counts order by period"):
        found.setdefault((row["feed"], row["item"]), []).append(row["missing"] or row["reports"])
    _ = words.gettext
    vectors = [x for x in workspace.labels if any(x in disease["taxa"] for disease in diseases)]
    names = {
        ("insects", "insects"): _("All insect reports"),
        **{("insects", label): _taxa_in_words(workspace, words, [label]) for label in vectors},
        ("bite", "bite"): _("Bites"),
        ("breeding_site", "breeding_site"): _("Breeding sites"),
        **{("traps", x["id"]): _("%(vector)s in traps", vector=x["vector"]) for x in diseases},
    }
    # Diseases may share a vector, whose trap counts are listed only once.
    by_name: dict[str, Row] = {}
    for key, name in names.items():
        if key in found:
            item = key[1] if key[0] == "insects" else None
            by_name.setdefault(
                name, {"name": capitalised(name), "item": item, "counts": found[key]}
            )
    return list(by_name.values())


def findings(workspace: Workspace, words: Words, diseases: list[Row]) -> dict[str, Any]:
    """Returns the alerts, the most urgent kind first, and then the first detections.

    Many are about the same thing, so each of the `findings` is a short list that starts with its
    position in `subjects`. Its region, position on the slider and whether it is open follow.
    """
    rows = workspace.execute(
        "select kind, taxon, disease, shape, period - getvariable('first_shown'), is_open "
        "from shown_findings left join drawn using (region_number) "
        "order by list_position(?, kind), period desc, shape, taxon, disease, is_open",
        _ALERTS_BY_URGENCY,
    ).fetchall()
    numbers = {key: n for n, key in enumerate(dict.fromkeys(row[:3] for row in rows))}

    def subject(kind: str, taxon: str, disease: str | None) -> Row:
        taxa, own = taxon.split(", "), next((x for x in diseases if x["id"] == disease), None)
        label = getattr(workspace.taxonomy.taxa.get(taxa[0]), "label", taxa[0])
        shown = own or next((x for x in diseases if label in x["taxa"]), None)
        return {
            "kind": kind,
            "taxon": taxon,
            "vector": own["vector"] if own else _taxa_in_words(workspace, words, taxa),
            "disease": shown and shown["id"],
            "diseaseName": words.name(workspace.diseases.words(disease or "")),
        }

    return {
        "subjects": [subject(*key) for key in numbers],
        "findings": [[numbers[row[:3]], *row[3:]] for row in rows],
    }


def stale_warning(workspace: Workspace, today: date) -> str | None:
    """Returns a warning about feeds that have stopped, or None if none has. It is for the terminal,
    and so always in English."""
    feeds = list_feeds(workspace, words_in("en"), today)
    return " ".join(feed.warning for feed in feeds if feed.is_stale) or None
