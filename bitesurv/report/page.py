"""Renders the report, which is the public page with the map."""

from datetime import date
from typing import Any

from bitesurv.language.words import capitalised, words_in
from bitesurv.report import tables
from bitesurv.report.briefing import diseases_shown, findings, total_counts
from bitesurv.report.choropleth import Choropleth, draw_choropleth
from bitesurv.report.crews import render_crews
from bitesurv.report.quality import assess_quality
from bitesurv.report.rendering import render_page
from bitesurv.report.timeline import (
    Row,
    current_position,
    is_first_year,
    list_feeds,
    periods_shown,
    scoring_positions,
    stale_feeds,
)
from bitesurv.surveillance.alerts.messages import caution_in_words
from bitesurv.surveillance.outlook.forecast import FEWEST_REPORTS, FEWEST_WEEKS, Forecast
from bitesurv.surveillance.risk.caution import CAUTIONS, LEAST_PART, PRIOR_REPORTS
from bitesurv.surveillance.risk.exposure import RATE_EXPONENT, WITHHELD_REASONS
from bitesurv.surveillance.risk.pathogen import YEARS_CIRCULATING
from bitesurv.surveillance.workspace import Workspace

SCRIPTS = (
    "data", "words", "charts", "map", "choropleth", "steps", "reasons", "outlook", "seasons",
    "region", "layers", "bulletin", "downloads", "address", "main",
)  # fmt: skip


def render_pages(workspace: Workspace) -> tuple[str, str]:
    """Returns the HTML of the report and of the crews' page, which share one map."""
    periods = periods_shown(workspace)
    workspace.set_variables(
        first_shown=periods[0]["period"],
        pathogen_periods=workspace.calendar.years(YEARS_CIRCULATING),
    )
    choropleth = draw_choropleth(workspace, words_in(workspace.settings.report.language))
    return _render_report(workspace, periods, choropleth), render_crews(workspace, choropleth)


def _render_report(workspace: Workspace, periods: list[Row], choropleth: Choropleth) -> str:
    settings, today = workspace.settings, date.today()
    words = words_in(settings.report.language)
    current = current_position(workspace, periods)
    diseases, feeds = diseases_shown(workspace, words), list_feeds(workspace, words, today)
    stale = stale_feeds(workspace, words)
    species = workspace.value(
        "select coalesce(list(distinct species order by species), []) from shown_distribution"
    )

    def taxon_name(taxon: str) -> str:
        return capitalised(words.name(workspace.taxonomy.words(taxon)))

    data = {
        "regions": choropleth.regions,
        "names": choropleth.names,
        "trueCounts": choropleth.true_counts,
        "southern": choropleth.southern,
        "periods": [row | {x: row[x].isoformat() for x in ("start", "end")} for row in periods],
        "current": current,
        "newest": max(scoring_positions(periods), default=current),
        "isStale": bool(stale),
        "toReview": workspace.value("select count(*) from review_requests where priority = 1"),
        "totals": total_counts(workspace, words, diseases, periods),
        "warnings": caution_in_words(words),
        **findings(workspace, words, diseases),
        "feeds": [feed.id for feed in feeds],
        "diseases": diseases,
        "species": species,
        "taxa": [{"id": label, "name": taxon_name(label)} for label in workspace.labels],
        **_script_constants(workspace),
        **tables.packed_tables(workspace, [disease["id"] for disease in diseases], species),
    }
    return render_page(
        "page.html",
        SCRIPTS,
        settings,
        choropleth,
        data,
        taxon_name=taxon_name,
        is_first_year=is_first_year(workspace),
        feeds=feeds,
        stale=stale,
        quality=assess_quality(workspace, words),
    )


def _script_constants(workspace: Workspace) -> dict[str, Any]:
    """Returns the constants with which the page's scripts read the tables and retrace a score."""
    rules = workspace.settings.surveillance
    return {
        "unit": workspace.calendar.unit,
        "window": workspace.window,
        "trapWindow": workspace.calendar.periods(rules.trap_window_weeks),
        "year": workspace.calendar.years(1),
        "lead": tables.lead_periods(workspace),
        "levels": tables.LEVELS,
        "factors": tables.FACTORS,
        "statuses": tables.STATUSES,
        "sources": tables.SOURCES,
        "withheld": WITHHELD_REASONS,
        "cautions": CAUTIONS,
        "pathogenPeriods": workspace.calendar.years(YEARS_CIRCULATING),
        "moderate": rules.score.moderate,
        "high": rules.score.high,
        "highRate": rules.score.high_rate,
        "rateExponent": RATE_EXPONENT,
        "addedEffort": rules.score.added_effort,
        "typicalCatch": rules.score.typical_catch,
        "minReports": rules.min_reports,
        "minReporters": rules.min_reporters,
        "priorReports": PRIOR_REPORTS,
        "leastPart": LEAST_PART,
        "outlook": {
            "reasons": Forecast.REASONS,
            "fewestWeeks": FEWEST_WEEKS,
            "fewestReports": FEWEST_REPORTS,
        },
    }
