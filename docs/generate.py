"""Write commands.md and settings.md from the program itself. Usage: make docs"""

from collections.abc import Iterator
from pathlib import Path
from typing import get_origin

import click
from pydantic import BaseModel
from pydantic_core import PydanticUndefined

from fupan.app.cli import cli
from fupan.settings import Settings
from fupan.yaml_files import blocks_in

NOTE = "<!-- Written by docs/generate.py. Change the source, then run `make docs`. -->"


def blocks(block: type[BaseModel], path: str = "") -> Iterator[tuple[str, type[BaseModel]]]:
    yield path, block
    for name, field in block.model_fields.items():
        named = ".NAME" if get_origin(field.annotation) is dict else ""
        for inner in blocks_in(field.annotation):
            yield from blocks(inner, f"{path}.{name}{named}".lstrip("."))


def commands() -> Iterator[str]:
    root = click.Context(cli, info_name="fupan", terminal_width=110, **cli.context_settings)
    yield f"# Commands\n\n{NOTE}\n\n```\n{cli.get_help(root)}\n```"
    for name, command in cli.commands.items():
        yield f"## fupan {name}\n\n```\n{command.get_help(click.Context(command, root, name))}\n```"


def setting_tables() -> Iterator[str]:
    yield f"# Settings in fupan.yaml\n\n{NOTE}\n\nWhere a list is expected, one value will do."
    paths: dict[type[BaseModel], str] = {}
    for path, block in blocks(Settings):
        paths.setdefault(block, path)
    for block, path in paths.items():
        title = f"`{path}`" if path else "The workspace"
        rows = ["| setting | default | meaning |", "|---|---|---|"]
        for name, field in block.model_fields.items():
            plain = field.default is not PydanticUndefined and field.default
            default = "required" if field.is_required() else f"`{field.default}`" if plain else ""
            rows.append(f"| `{name}` | {default} | {field.description} |")
        yield f"## {title}\n\n" + "\n".join(rows)


def pages() -> dict[str, str]:
    return {"commands.md": "\n\n".join(commands()) + "\n", "settings.md": "\n\n".join(setting_tables()) + "\n"}


if __name__ == "__main__":
    for file, text in pages().items():
        Path(__file__).with_name(file).write_text(text, encoding="utf-8")
