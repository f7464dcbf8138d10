"""A folder with `fupan.yaml`: reading it, and pointing at a place in it."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, get_args
from urllib.parse import quote

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean

from fupan.errors import InputError, suggest
from fupan.settings import Settings

FILE = "fupan.yaml"
MOST_BYTES = 5_000_000
MOST_ENTRIES = 500_000
DEEPEST = 20

SERVE_LOCK, SERVE_RECORD = Path(".fupan/serve/lock"), Path(".fupan/serve/addresses.json")
ACCEPTED = Path(".fupan/serve", FILE)
"""The last settings that `fupan serve` found good."""
DEPLOYED = "FUPAN_DEPLOYED"
"""This environment variable gives the runs of a deployment their workspace, where they read the accepted settings."""

Place = tuple[str | int, ...]
"""The keys that lead to a setting."""


@dataclass(frozen=True)
class Addresses:
    """Where a `fupan serve` answers."""

    name: str
    pool: str
    api: str
    ui: str
    site: str


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings
    lines: Mapping[Place, int] = field(default_factory=dict, compare=False)

    @classmethod
    def open(cls, folder: Path | str) -> Self:
        root = Path(folder).expanduser().resolve()
        deployed = DEPLOYED in os.environ and Path(os.environ[DEPLOYED]).resolve() == root
        return cls.of(root, read_settings(root / (ACCEPTED if deployed else FILE)))

    @classmethod
    def of(cls, root: Path, text: bytes) -> Self:
        lines: dict[Place, int] = {}
        document = _unwrap(_parse(text), (), lines)
        try:
            return cls(root, Settings.model_validate(document), lines)
        except ValidationError as error:
            # A misspelt key is also a missing one, and the misspelling is the message that helps.
            first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            raise InputError(f"{_position(lines, first['loc'])}: {_explain(first)}") from None

    @property
    def state(self) -> Path:
        return self.root / ".fupan"

    def link(self, report: Path) -> str | None:
        """Where others can open a file under `reports/`, if anywhere."""
        base = self.settings.public_url or ((served := serving(self.root)) and served.site)
        return f"{base.rstrip('/')}/{quote(report.relative_to(self.root).as_posix())}" if base else None

    def position(self, place: Place) -> str:
        return _position(self.lines, place)

    def error(self, place: Place, message: str) -> InputError:
        return InputError(f"{self.position(place)}: {message}")

    def expand(self, text: str, place: Place) -> str:
        """Fill in `${NAME}`. This happens on use, so that secrets are never part of the settings."""

        def lookup(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise self.error(place, f"the environment variable {match[1]} is not set. Export it and try again.")
            return os.environ[match[1]]

        return re.sub(r"\$\{(\w+)\}", lookup, text)


def serving(root: Path) -> Addresses | None:
    """The `fupan serve` that runs for this folder. One that was killed leaves its record, but not its lock."""
    try:
        record = json.loads((root / SERVE_RECORD).read_bytes())
        with FileLock(root / SERVE_LOCK, blocking=False):
            return None
    except Timeout:
        return Addresses(**record)
    except OSError:
        return None


def read_settings(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path.parent} has no {FILE}. Pass --workspace DIR, or start with `fupan demo`.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{FILE} is larger than the limit of {MOST_BYTES:,} bytes. Split the workspace.")
    return path.read_bytes()


def _parse(text: bytes) -> CommentedMap:
    try:
        document = YAML().load(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        problem = re.sub(r"(duplicate key \S+).*", r"\1", str(error.problem), flags=re.DOTALL)
        remedy = "Check the indentation (spaces, not tabs), and put SQL with commas or colons in quotes."
        raise InputError(f"{FILE}:{line}: {problem}. {'Keep one.' if 'duplicate' in problem else remedy}") from None
    except YAMLError:
        raise InputError(f"{FILE} is not readable text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{FILE} has a date or number that does not exist: {error}. Correct it.") from None
    except RecursionError:
        raise InputError(f"{FILE} is nested deeper than the limit of {DEEPEST} levels.") from None
    if not isinstance(document, CommentedMap):
        raise InputError(f"{FILE}:1: expected settings such as `tables:` and `metrics:`. `fupan demo` writes a sample.")
    return document


def _unwrap(node: Any, place: Place, lines: dict[Place, int]) -> Any:
    """The node as plain values, noting the line of every entry."""
    if len(place) > DEEPEST or len(lines) > MOST_ENTRIES:
        raise InputError(f"{FILE} is past the limit of {DEEPEST} levels or {MOST_ENTRIES:,} entries.")

    def entry(key: Any, name: str | int) -> Any:
        # An entry that was merged in with `<<` has no line of its own.
        lines[*place, name] = (node.lc.data or {}).get(key, [node.lc.line])[0] + 1
        return _unwrap(node[key], (*place, name), lines)

    if isinstance(node, CommentedMap):
        return {str(key): entry(key, str(key)) for key in node}
    if isinstance(node, CommentedSeq):
        return [entry(index, index) for index in range(len(node))]
    return bool(node) if isinstance(node, ScalarBoolean) else node


def _position(lines: Mapping[Place, int], place: Place) -> str:
    known = (lines[place[:depth]] for depth in range(len(place), 0, -1) if place[:depth] in lines)
    return f"{FILE}:{next(known, 1)}" if lines else FILE


def _explain(problem: ErrorDetails) -> str:
    *parents, key = map(str, problem["loc"])
    within = ".".join(parents) or "the workspace"
    setting = ".".join([*parents, key])
    match problem["type"]:
        case "extra_forbidden" if problem["input"] is None and re.search(r"[()']", key):
            return f"the SQL in {within} was split at a comma. Put it in double quotes."
        case "extra_forbidden":
            return f'{within} has no setting "{key}". {suggest(key, _keys_at(parents))}'
        case "missing" if not key.isdigit():
            return f'{within} needs "{key}". Add it.'
        case "value_error":
            return f"{setting}: {problem['ctx']['error']}"
        case "model_type" | "dict_type":
            return f"{setting} must be `key: value` entries. Indent them under it, or put them in braces."
        case _:
            return f"{setting}: {problem['msg'][0].lower()}{problem['msg'][1:]}."


def _keys_at(parents: list[str]) -> list[str]:
    block: type[BaseModel] = Settings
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
