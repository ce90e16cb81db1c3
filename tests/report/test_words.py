"""The catalogues hold every message and name, and nothing else."""

import re
from typing import get_args

import pytest
from babel import Locale
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from bitesurv.language.words import LOCALES, NAMES, Words
from bitesurv.settings.report import ReportSettings
from bitesurv.surveillance.regions.world import world_regions
from bitesurv.taxonomy import Diseases, Taxonomy

LANGUAGES = sorted({*get_args(ReportSettings.model_fields["language"].annotation)} - {"en"})


@pytest.fixture(scope="module")
def messages():
    python = (
        "report/*.py",
        "surveillance/alerts/*.py",
        "surveillance/clusters/search.py",
        "surveillance/regions/names.py",
        "night/alert.py",
    )
    methods = [(pattern, "python") for pattern in python]
    methods += [("report/templates/*.html", "jinja2"), ("report/scripts/*.js", "javascript")]
    options = {"**.html": {"silent": "false"}, "**.js": {"parse_template_string": True}}
    return {message for _, _, message, *_ in extract_from_dir(LOCALES.parents[1], methods, options)}


def bundled_names():
    """Scientific names are the same in every language."""
    taxonomy = Taxonomy.bundled()
    diseases = Diseases((), taxonomy)
    return {*map(diseases.words, diseases.names)} | {
        taxon.words
        for taxon in taxonomy.taxa.values()
        if taxon.words != taxon.taxon or taxon.words.endswith(("complex", "group"))
    }


def forms(text):
    return text if isinstance(text, tuple) else (text,)


@pytest.mark.parametrize("language", LANGUAGES)
def test_nothing_is_untranslated(messages, language):
    with (LOCALES / f"{language}.po").open("rb") as file:
        entries = [entry for entry in read_po(file, abort_invalid=True) if entry.id]
    assert {entry.id for entry in entries if not entry.context} == messages
    assert {entry.id for entry in entries if entry.context == NAMES} == bundled_names()
    for entry in entries:
        for english, translated in zip(forms(entry.id), forms(entry.string), strict=True):
            assert translated, english
            assert not entry.fuzzy, english
            signs = [sorted(re.findall(r"%(?:\(\w+\)s|%)?", x)) for x in (english, translated)]
            assert signs[0] == signs[1], english


def test_nearly_every_bundled_country_is_translated():
    countries, russian = set(world_regions()["wider_area"].to_pylist()), Words("es")
    russian._locale = Locale("ru")  # In its alphabet no name is the same as in English.
    assert len([name for name in countries if russian.country(name) == name]) < 15
    assert Words("pt").country("United States of America") == "Estados Unidos"


def test_plurals_numbers_and_names_follow_the_language():
    spanish = Words("es")
    alerts = [
        spanish.ngettext("%(count)s open alert", "%(count)s open alerts", n) for n in (1, 12000)
    ]
    assert alerts == ["1 alerta abierta", "12.000 alertas abiertas"]
    assert spanish.name("Aedes and ticks") == "Aedes y garrapatas"
    assert spanish.name("100% my own flies") == "100% my own flies"
