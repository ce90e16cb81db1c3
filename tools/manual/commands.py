"""Writes the reference of the commands, from their help."""

import inspect
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from bitesurv.cli.main import app
from tools.manual.markdown import one_line, table

EXAMPLE = "Example: "
_OPENING = """\
# Commands

`bitesurv COMMAND --help` prints the same as this page. A command's exit status is 0 if it did all
its work, 1 if some is left or the store is damaged, and 2 for a wrong call or unreadable input."""


def commands_page() -> Iterator[str]:
    """Yields the page's paragraphs, with the commands grouped by who uses them."""
    yield _OPENING
    by_users: dict[str, list[tuple[str, Any]]] = defaultdict(list)
    root: Any = get_command(app)
    for name, command in root.commands.items():
        by_users[command.rich_help_panel] += with_subcommands(name, command)
    for users, commands in by_users.items():
        yield f"## {users}"
        for name, command in commands:
            if not hasattr(command, "commands"):
                yield from _command_paragraphs(name, command)


def with_subcommands(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    """Yields a command and all those under it, each with the words that call it."""
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from with_subcommands(f"{name} {word}", inner)


def _command_paragraphs(name: str, command: Any) -> Iterator[str]:
    paragraphs = list(map(one_line, inspect.cleandoc(command.help).split("\n\n")))
    examples = [each.removeprefix(EXAMPLE) for each in paragraphs if each.startswith(EXAMPLE)]
    yield f"### `{name}`"
    yield " ".join(each for each in paragraphs if not each.startswith(EXAMPLE))
    yield "\n".join(["```sh", *examples, "```"])
    yield table(["option", "default", "meaning"], map(_option_cells, command.params))


def _option_cells(option: Any) -> list[str]:
    """Returns how an option or argument is typed, its default and its help."""
    value = option.metavar or option.display_type(None)
    if option.param_type_name == "argument":
        typed = value + "..." * (option.nargs == -1)
    else:
        typed = option.opts[0] + ("" if option.is_flag else f" {value}")
    default = getattr(option.default, "value", option.default)
    shown = "" if default is False or default in (None, "") else f"`{default}`"
    return [f"`{typed}`", "required" if option.required else shown, option.help or ""]
