"""Reading a YAML file into settings, with errors that name the line and the remedy."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from fupan.errors import InputError, suggest
from fupan.yaml_values import Place, load_yaml

B = TypeVar("B", bound=BaseModel)


def read_yaml(file: str, text: bytes, block: type[B]) -> tuple[B, dict[Place, int]]:
    """With the line of every entry. `file` is what messages call it."""
    document, lines = load_yaml(file, text)
    if not isinstance(document, dict):
        raise InputError(f"{file}:1: expected settings such as `metrics:`. The docs and `fupan demo` have samples.")
    try:
        return block.model_validate(document), lines
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the message that helps.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{position(file, lines, first['loc'])}: {_explain(first, block)}") from None


def position(file: str, lines: Mapping[Place, int], place: Place) -> str:
    known = (lines[place[:depth]] for depth in range(len(place), 0, -1) if place[:depth] in lines)
    return f"{file}:{next(known, 1)}" if lines else file


def _explain(problem: ErrorDetails, block: type[BaseModel]) -> str:
    *parents, key = map(str, problem["loc"] or ["the file"])
    within = ".".join(parents) or "the file"
    setting = ".".join([*parents, key])
    match problem["type"]:
        case "extra_forbidden" if problem["input"] is None and re.search(r"[()']", key):
            return f"the SQL in {within} was split at a comma. Put it in double quotes."
        case "extra_forbidden":
            return f'{within} has no setting "{key}". {suggest(key, _keys_at(block, parents))}'
        case "missing" if not key.isdigit():
            return f'{within} needs "{key}". Add it.'
        case "value_error":
            return f"{setting}: {problem['ctx']['error']}"
        case "model_type" | "dict_type":
            return f"{setting} must be `key: value` entries. Indent them under it, or put them in braces."
        case _:
            return f"{setting}: {problem['msg'][0].lower()}{problem['msg'][1:]}."


def _keys_at(block: type[BaseModel], parents: list[str]) -> list[str]:
    keys = iter(parents)
    for key in keys:
        if key in block.model_fields:
            annotation = block.model_fields[key].annotation
            block = next(blocks_in(annotation), block)
            if getattr(annotation, "__origin__", None) is dict:
                next(keys, None)
    return list(block.model_fields)


def blocks_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from blocks_in(argument)
