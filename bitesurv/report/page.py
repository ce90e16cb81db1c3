"""The report: one HTML file that needs no network."""

import re
from datetime import date
from itertools import dropwhile
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from xstatic.pkg import leaflet

from bitesurv.report.briefing import brief, diseases_shown
from bitesurv.report.choropleth import draw_choropleth
from bitesurv.report.payload import FACTORS, LEVELS, packed_tables
from bitesurv.report.quality import assess_quality
from bitesurv.surveillance.estimates.calibration import TAXA
from bitesurv.surveillance.freshness import stale_warning
from bitesurv.surveillance.vocabulary import capitalised, taxon_name
from bitesurv.surveillance.workspace import Workspace

HERE = Path(__file__).parent
SCRIPTS = ("data", "words", "charts", "map", "region", "downloads", "main")


def render_report(workspace: Workspace) -> str:
    """From the tables that `analyse` has built."""
    settings, today = workspace.settings, date.today()
    periods = _periods_shown(workspace)
    workspace.build("shown_risk")
    choropleth = draw_choropleth(workspace)
    diseases = diseases_shown(workspace)
    briefing = brief(workspace, diseases, len(periods) - 1)
    data = {
        "regions": choropleth.regions,
        "view": choropleth.view,
        "periods": [row | {x: row[x].isoformat() for x in ("start", "end")} for row in periods],
        "unit": workspace.calendar.unit,
        "window": workspace.window,
        "diseases": diseases,
        "taxa": [{"id": taxon, "name": capitalised(taxon_name(taxon))} for taxon in TAXA],
        "levels": LEVELS,
        "factors": FACTORS,
        "moderate": settings.surveillance.score.moderate,
        "high": settings.surveillance.score.high,
        "built": today.isoformat(),
        "staleAfterDays": settings.surveillance.stale_after_days,
        **packed_tables(workspace, [disease["id"] for disease in diseases]),
    }
    stale = None if settings.report.drawn_data else stale_warning(workspace, today)
    return (
        _templates()
        .get_template("page.html")
        .render(
            settings=settings,
            latest=periods[-1] if periods else None,
            stale=stale,
            today=today,
            briefing=briefing,
            quality=assess_quality(workspace),
            bundled_regions=not workspace.value("select bool_or(is_own) from drawn"),
            data=data,
            map_element=Markup(choropleth.element),
            styles=_inlined(Path(leaflet.BASE_DIR, "leaflet.css"), HERE / "templates/page.css"),
            leaflet=_inlined(Path(leaflet.BASE_DIR, "leaflet.js")),
            map_script=Markup(choropleth.script),
            scripts=_inlined(*(HERE / "scripts" / f"{name}.js" for name in SCRIPTS)),
        )
    )


def _periods_shown(workspace: Workspace) -> list[dict[str, Any]]:
    rows = workspace.rows(
        "select period, name, period_start as start, period_end as end, provisional, "
        "model_changed as modelChanged, encounters is null and period_start not in "
        "(select period_start from trap_counts) as gap from periods "
        "qualify period > max(period) over () - ? order by period",
        workspace.calendar.periods(workspace.settings.report.history_weeks),
    )
    rows = list(dropwhile(lambda row: row["gap"], rows))  # after one stray early date
    workspace.set(
        first_shown=rows[0]["period"] if rows else 0,
        min_area_km2=workspace.settings.report.min_area_km2,
    )
    return rows


def _inlined(*paths: Path) -> Markup:
    text = "\n".join(path.read_text(encoding="utf-8") for path in paths)
    return Markup(re.sub(r"//# sourceMappingURL=\S+|url\(images/[^)]+\)", "", text))


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "percent": lambda share: "n/a" if share is None else f"{share:.0%}",
        "day": lambda day: f"{day.day} {day:%B %Y}",
        "short_day": lambda day: f"{day.day} {day:%b}",
        "taxon": taxon_name,
        "capitalised": capitalised,
    }
    return templates
