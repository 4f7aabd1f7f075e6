"""Writes docs/commands.md from the command line's own definitions.

python -m tools.make_reference
"""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main

from imgsearch.cli.main import app

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
_OPENING = """# Commands

Every command and flag, as `imgsearch COMMAND --help` shows them. `python -m tools.make_reference` writes this page.
"""


def commands(group: Any = None, words: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each command with the words that call it, such as `evaluate run`."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield words + name, command
        if hasattr(command, "commands"):
            yield from commands(command, f"{words}{name} ")


def reference() -> str:
    return "\n".join([_OPENING, *(_section(name, command) for name, command in commands())])


def _section(name: str, command: Any) -> str:
    rows = [_row(parameter) for parameter in command.params if not parameter.hidden]
    table = ["", "| argument or flag | default | meaning |", "|---|---|---|", *rows] if rows else []
    return "\n".join([f"## {name}", "", inspect.cleandoc(command.help or ""), *table, ""])


def _row(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        spelling = (parameter.metavar or parameter.name).upper() + ("..." if parameter.nargs < 0 else "")
    else:
        spelling = ", ".join([*parameter.opts, *parameter.secondary_opts])
        spelling += "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
    default = "required" if parameter.required else ""
    if parameter.default is True:
        default = f"`{parameter.opts[0]}`"
    elif parameter.default is not False and parameter.default not in (None, "", []):
        default = f"`{getattr(parameter.default, 'value', parameter.default)}`"
    cells = (f"`{spelling}`", default, " ".join((parameter.help or "").split()))
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
