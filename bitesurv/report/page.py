"""Renders the report as one HTML file that needs no network."""

import re
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from bitesurv.language.words import capitalised, words_in
from bitesurv.report import tables
from bitesurv.report.briefing import diseases_shown, findings, total_counts
from bitesurv.report.choropleth import draw_choropleth
from bitesurv.report.leaflet import leaflet_source
from bitesurv.report.quality import assess_quality
from bitesurv.report.timeline import (
    current_position,
    is_first_year,
    list_feeds,
    periods_shown,
    scoring_positions,
)
from bitesurv.surveillance.alerts.messages import caution_in_words
from bitesurv.surveillance.risk.caution import CAUTIONS
from bitesurv.surveillance.risk.exposure import RATE_EXPONENT, WITHHELD_REASONS
from bitesurv.surveillance.risk.pathogen import YEARS_CIRCULATING
from bitesurv.surveillance.workspace import Workspace

HERE = Path(__file__).parent
SCRIPTS = (
    "data", "words", "charts", "map", "steps", "reasons", "region", "layers", "bulletin",
    "downloads", "address", "main",
)  # fmt: skip


def render_report(workspace: Workspace) -> str:
    """Returns the report's HTML, with its data, styles and scripts inside it."""
    settings, today = workspace.settings, date.today()
    words, periods = words_in(settings.report.language), periods_shown(workspace)
    workspace.set_variables(
        first_shown=periods[0]["period"],
        pathogen_periods=workspace.calendar.years(YEARS_CIRCULATING),
    )
    choropleth = draw_choropleth(workspace, words)
    current = current_position(workspace, periods)
    diseases, feeds = diseases_shown(workspace, words), list_feeds(workspace, words, today)
    stale = [feed for feed in feeds if feed.is_stale and not settings.report.drawn_data]
    species = workspace.value(
        "select coalesce(list(distinct species order by species), []) from shown_distribution"
    )

    def taxon_name(taxon: str) -> str:
        return capitalised(words.name(workspace.taxonomy.words(taxon)))

    data = {
        "locale": words.tag,
        "messages": words.messages,
        "regions": choropleth.regions,
        "names": choropleth.names,
        "trueCounts": choropleth.true_counts,
        "view": choropleth.view,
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
        "built": today.isoformat(),
        **_script_constants(workspace),
        **tables.packed_tables(workspace, [disease["id"] for disease in diseases], species),
    }
    return (
        _template_environment(settings.report.language)
        .get_template("page.html")
        .render(
            settings=settings,
            taxon_name=taxon_name,
            area=choropleth.area,
            is_first_year=is_first_year(workspace),
            feeds=feeds,
            stale=stale,
            today=today,
            quality=assess_quality(workspace, words),
            credits_natural_earth=choropleth.credits_natural_earth,
            data=data,
            map_element=Markup(choropleth.element),
            styles=_styles(),
            leaflet=Markup(leaflet_source("leaflet.js")),
            map_script=Markup(choropleth.script),
            scripts=_scripts(),
        )
    )


def _script_constants(workspace: Workspace) -> dict[str, Any]:
    """Returns the constants with which the page's scripts read the tables and retrace a score."""
    rules = workspace.settings.surveillance
    return {
        "unit": workspace.calendar.unit,
        "window": workspace.window,
        "trapWindow": workspace.calendar.periods(rules.trap_window_weeks),
        "year": workspace.calendar.years(1),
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
        "staleAfterDays": rules.stale_after_days,
    }


def _styles() -> Markup:
    """Returns Leaflet's CSS and the page's own. Links to Leaflet's images are taken out, since the
    page is one file."""
    leaflet_css = re.sub(r"url\(images/[^)]+\)", "", leaflet_source("leaflet.css"))
    own_css = (HERE / "templates/page.css").read_text(encoding="utf-8")
    return Markup(f"{leaflet_css}\n{own_css}")


def _scripts() -> Markup:
    """Returns the page's own scripts, joined into one in the order of `SCRIPTS`."""
    paths = (HERE / "scripts" / f"{name}.js" for name in SCRIPTS)
    return Markup("\n".join(path.read_text(encoding="utf-8") for path in paths))


@cache
def _template_environment(language: str) -> jinja2.Environment:
    """Returns the Jinja environment, with filters that write in this language. It is kept, since
    compiling the templates takes far longer than filling them in."""
    words = words_in(language)
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # These two functions return plain text, which is escaped like any other value.
    templates.globals |= {"gettext": words.gettext, "ngettext": words.ngettext}
    templates.filters |= {
        "number": words.number,
        "percent": words.percent,
        "day": words.day,
        "listed": words.listed,
        "capitalised": capitalised,
    }
    return templates
