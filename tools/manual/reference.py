"""Writes the reference pages that are generated from the code. `make reference` runs it."""

from pathlib import Path

from tools.manual.commands import commands_page
from tools.manual.interfaces import onnx_page, python_page, rest_page
from tools.manual.settings import settings_page
from tools.manual.tables import tables_page

FOLDER = Path(__file__).parents[2] / "docs/reference"
NOTICE = "<!-- `make reference` writes this page from the code. Don't edit it here. -->"
_PAGES = {
    "commands.md": commands_page,
    "settings.md": settings_page,
    "tables.md": tables_page,
    "rest-api.md": rest_page,
    "python-api.md": python_page,
    "model-json.md": onnx_page,
}


def generated_pages() -> dict[Path, str]:
    """Returns the text that each generated page should have."""
    return {FOLDER / name: "\n\n".join([*page(), NOTICE]) + "\n" for name, page in _PAGES.items()}


if __name__ == "__main__":
    for path, text in generated_pages().items():
        path.write_text(text, encoding="utf-8")
