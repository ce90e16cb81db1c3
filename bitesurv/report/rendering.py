"""Fills in a page's template, and puts its styles, scripts and map inside it, so that the page is
one file that needs no network."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from bitesurv.language.words import capitalised, words_in
from bitesurv.report.choropleth import Choropleth
from bitesurv.report.leaflet import leaflet_source
from bitesurv.settings import Settings

HERE = Path(__file__).parent


def render_page(
    template: str,
    scripts: Sequence[str],
    settings: Settings,
    choropleth: Choropleth,
    data: Mapping[str, object],
    /,
    **values: object,
) -> str:
    """Returns a page's HTML. Its scripts, joined in this order, get `data`, and its template also
    gets the `values`."""
    words, today = words_in(settings.report.language), date.today()
    for_every_page = {
        "locale": words.tag,
        "messages": words.messages,
        "view": choropleth.view,
        "built": today.isoformat(),
        "staleAfterDays": settings.surveillance.stale_after_days,
    }
    # Links to Leaflet's images are taken out, since the page is one file.
    leaflet_css = re.sub(r"url\(images/[^)]+\)", "", leaflet_source("leaflet.css"))
    return (
        _template_environment(settings.report.language)
        .get_template(template)
        .render(
            settings=settings,
            today=today,
            area=choropleth.area,
            credits_natural_earth=choropleth.credits_natural_earth,
            data={**for_every_page, **data},
            map_element=Markup(choropleth.element),
            map_script=Markup(choropleth.script),
            leaflet=Markup(leaflet_source("leaflet.js")),
            styles=Markup(f"{leaflet_css}\n{_read('templates/page.css')}"),
            scripts=Markup("\n".join(_read(f"scripts/{name}.js") for name in scripts)),
            **values,
        )
    )


def _read(path: str) -> str:
    return (HERE / path).read_text(encoding="utf-8")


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
