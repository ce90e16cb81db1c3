"""docs/settings.md is generated from the settings' classes."""

from pathlib import Path

from bitesurv.settings.reference import render, undescribed

PAGE = Path(__file__).parents[1] / "docs/settings.md"


def test_the_page_is_up_to_date():
    remedy = "Run: python -m bitesurv.settings.reference > docs/settings.md"
    assert PAGE.read_text("utf-8") == render(), remedy


def test_every_setting_has_a_description():
    assert undescribed() == []


def test_a_row_gives_the_type_bounds_and_default():
    page = render()
    assert "| `workers` | whole number > 0, <= 8 | `2` |" in page
    assert "| `traps` | path or `false` or [options](#a-tables-options) | none |" in page
    assert "| `host` | text | required |" in page.partition("## `[alerts.mail]`")[2]
