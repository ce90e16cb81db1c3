"""Sphinx's settings. The site is built from the repository's root, so that it has the README."""

import posixpath
import re
from pathlib import Path

from pygments.lexers.special import TextLexer

project = "bitesurv"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md"]
extensions = ["myst_parser"]
myst_heading_anchors = 3
html_theme = "furo"
html_title = "bitesurv"
html_show_copyright = False
html_copy_source = False


def _add_menu(_, page, source):
    """Builds the site's menu from the list in docs/README.md, so the pages stay plain Markdown."""
    if page != root_doc:
        return
    contents = Path(__file__).with_name("README.md").read_text("utf-8")
    source[0] += "\n```{toctree}\n:hidden:\ndocs/README\n```\n"
    for section in contents.split("\n## ")[1:]:
        caption, _, items = section.partition("\n")
        pages = (posixpath.normpath(f"docs/{x}") for x in re.findall(r"\((\S+)\.md\)", items))
        source[0] += "\n".join(
            ["```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"]
        )


def setup(app):
    app.add_lexer("csv", TextLexer)
    app.connect("source-read", _add_menu)
