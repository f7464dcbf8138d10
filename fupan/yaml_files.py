"""Reading a YAML file into settings, with errors that name the line and the remedy."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from fupan.errors import InputError, suggest

MOST_ENTRIES = 500_000
DEEPEST = 20
_PASTED = {
    "(?m)^```": "Remove the lines with ```.",
    r"(?m)^[ \w-]*(：|:?[\u00a0\u3000])": "Retype the full-width or no-break colon or space here or just above.",
}

B = TypeVar("B", bound=BaseModel)
Place = tuple[str | int, ...]
"""The keys that lead to a setting."""


def read_yaml(file: str, text: bytes, block: type[B]) -> tuple[B, dict[Place, int]]:
    """With the line of every entry. `file` is what messages call it."""
    lines: dict[Place, int] = {}
    document = _unwrap(file, _parse(file, text), (), lines)
    try:
        return block.model_validate(document), lines
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the message that helps.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(f"{position(file, lines, first['loc'])}: {_explain(first, block)}") from None


def _parse(file: str, text: bytes) -> CommentedMap:
    try:
        # The parser takes many seconds to find this out for itself.
        if re.search(rb"(?:[\[{]\s*){%d}" % (DEEPEST + 1), text):
            raise RecursionError
        document = YAML().load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        problem = re.sub(r"(duplicate key \S+).*", r"\1", str(error.problem), flags=re.DOTALL)
        remedy = "Check the indentation (spaces, not tabs), and put SQL with commas or colons in quotes."
        # The parser may notice only on the next line.
        nearby = b"\n".join(text.splitlines()[max(line - 2, 0) : line]).decode(errors="replace")
        remedy = next((advice for pattern, advice in _PASTED.items() if re.search(pattern, nearby)), remedy)
        raise InputError(f"{file}:{line}: {problem}. {'Keep one.' if 'duplicate' in problem else remedy}") from None
    except YAMLError:
        raise InputError(f"{file} is not readable text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{file} has a date or number that does not exist: {error}. Correct it.") from None
    except RecursionError:
        raise InputError(f"{file} is nested deeper than the limit of {DEEPEST} levels.") from None
    if not isinstance(document, CommentedMap):
        raise InputError(f"{file}:1: expected settings such as `metrics:`. The docs and `fupan demo` have samples.")
    return document


def _unwrap(file: str, node: Any, place: Place, lines: dict[Place, int]) -> Any:
    """The node as plain values, noting the line of every entry."""
    if len(place) > DEEPEST or len(lines) > MOST_ENTRIES:
        raise InputError(f"{file} is past the limit of {DEEPEST} levels or {MOST_ENTRIES:,} entries.")

    def entry(key: Any, name: str | int) -> Any:
        # An entry that was merged in with `<<` has no line of its own.
        lines[*place, name] = (node.lc.data or {}).get(key, [node.lc.line])[0] + 1
        return _unwrap(file, node[key], (*place, name), lines)

    if isinstance(node, CommentedMap):
        return {str(key): entry(key, str(key)) for key in node}
    if isinstance(node, CommentedSeq):
        return [entry(index, index) for index in range(len(node))]
    return bool(node) if isinstance(node, ScalarBoolean) else node


def position(file: str, lines: Mapping[Place, int], place: Place) -> str:
    known = (lines[place[:depth]] for depth in range(len(place), 0, -1) if place[:depth] in lines)
    return f"{file}:{next(known, 1)}" if lines else file


def _explain(problem: ErrorDetails, block: type[BaseModel]) -> str:
    *parents, key = map(str, problem["loc"])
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
