"""The generated pages are current, and every command and setting in the docs exists."""

import re
import shlex
import tomllib

import pytest
from typer.main import get_command

from bitesurv.cli.main import app
from bitesurv.settings import Settings
from tests.docs.reader import DOCS, ROOT, blocks
from tools.manual.commands import EXAMPLE, with_subcommands
from tools.manual.reference import generated_pages
from tools.manual.settings import all_sections

COMMANDS = dict(with_subcommands("bitesurv", get_command(app)))
BLOCKS = [block for page in (ROOT / "README.md", *DOCS.rglob("*.md")) for block in blocks(page)]


def test_the_generated_pages_are_current():
    for path, text in generated_pages().items():
        assert path.read_text("utf-8") == text, "Run: make reference"


def test_every_setting_has_a_description():
    for name, field, section in all_sections():
        assert field.description, name
        assert [key for key, each in section.model_fields.items() if not each.description] == []


def test_a_row_gives_the_type_bounds_and_default():
    page = generated_pages()[DOCS / "reference/settings.md"]
    assert "| `workers` | whole number > 0, <= 8 | `2` |" in page
    assert "| `traps` | path or `false` or `TableSource` | none |" in page
    assert "| `host` | text | required |" in page.partition("## `[alerts.mail]`")[2]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_an_example_and_explains_each_option(name):
    assert f"{EXAMPLE}{name} " in COMMANDS[name].help
    assert [option.name for option in COMMANDS[name].params if not option.help] == []


def test_every_command_in_the_docs_has_valid_options():
    scripts = "\n".join(block.text for block in BLOCKS if block.kind == "sh")
    lines = re.findall(r"^bitesurv .*", scripts, re.MULTILINE)
    assert len(lines) > 60
    for line in lines:
        name = max((name for name in COMMANDS if line.startswith(f"{name} ")), key=len)
        assert name != "bitesurv", line
        COMMANDS[name].make_context(name, shlex.split(line.removeprefix(name), comments=True))


def test_all_settings_in_the_docs_are_valid():
    examples = [tomllib.loads(block.text) for block in BLOCKS if block.kind == "toml"]
    assert len(examples) > 20
    for example in examples:
        assert Settings.model_validate(example) != Settings()
