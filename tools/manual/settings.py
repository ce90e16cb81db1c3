"""Writes the reference of the settings, from the docstrings in `bitesurv/settings/`."""

from collections.abc import Iterator
from typing import get_args

from pydantic.fields import FieldInfo

from bitesurv.settings import Settings
from bitesurv.settings.section import Section
from bitesurv.settings.tables import TableSource
from tools.manual.markdown import fields_table, one_line

_OPENING = """\
# Settings

Settings are a TOML file that you give with `--config`. It needs only the keys that you change. Each
`[heading]` may appear once, paths are relative to the file, and a misspelt key is an error.
[The store keeps its settings](store.md#settings) until you give it others."""

# What people most often want, the section that does it, and an example of its keys.
_COMMON = (
    ("Give the map page a title", "report", 'title = "Mosquitoes in Catalonia"'),
    ("Write the map page and alerts in Spanish", "report", 'language = "es"'),
    ("Use your own districts", "surveillance.regions", 'file = "districts.geojson"'),
    ("Count by month, and not by week", "surveillance", 'period = "month"'),
    ("Give no level until five people have reported", "surveillance", "min_reporters = 5"),
    ("Add trap catches", "surveillance.tables", 'traps = "traps.csv"'),
    ("Add cases", "surveillance.tables", 'cases = "cases.csv"'),
    ("Post alerts to a webhook", "alerts", 'webhook_url = "https://example.org/hooks/vectors"'),
    (
        "Pull mosquitoes around a point from iNaturalist",
        "feeds.inaturalist",
        'taxa = ["Culicidae"]\nlatitude = 41.39\nlongitude = 2.17\nradius_km = 50',
    ),
    ("Read 01/02/2024 as 1 February", "intake", 'date_order = "day_first"'),
    ("Read a header that bitesurv doesn't know", "intake", 'columns = { latitude = "Breite" }'),
    ("Use your own model of insects", "models", 'insect = "models/ours"'),
)


def settings_page() -> Iterator[str]:
    """Yields the page's paragraphs: the common settings, and then each section."""
    yield from (_OPENING, "## The common settings")
    for wish, name, example in _COMMON:
        yield f"{wish}:"
        yield f"```toml\n[{name}]\n{example}\n```"
    yield "## All settings"
    for name, field, section in all_sections():
        keys = {key: each for key, each in section.model_fields.items() if not _section_of(each)}
        yield from (f"### `[{name}]`", one_line(field.description), fields_table(keys))
    yield from ("### `TableSource`", one_line(TableSource.__doc__))
    yield fields_table(TableSource.model_fields)


def all_sections(
    parent: type[Section] = Settings, prefix: str = ""
) -> Iterator[tuple[str, FieldInfo, type[Section]]]:
    """Yields each section's dotted name, field and class, followed by the sections inside it."""
    for key, field in parent.model_fields.items():
        if section := _section_of(field):
            yield prefix + key, field, section
            yield from all_sections(section, f"{prefix}{key}.")


def _section_of(field: FieldInfo) -> type[Section] | None:
    """Returns the class of the section that a field holds, or None if the field is a plain key."""
    for kind in (field.annotation, *get_args(field.annotation)):
        if isinstance(kind, type) and issubclass(kind, Section):
            return kind
    return None
