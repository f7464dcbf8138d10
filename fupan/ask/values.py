"""The days of tables and the values of dimensions, as far as reading a text needs them."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import time
from typing import Any

from sqlglot import exp

from fupan.ask.remembering import once_per_dictionary
from fupan.ask.vocabulary import fold, key, listed_words
from fupan.errors import InputError
from fupan.files import write_whole
from fupan.investigation.loading import find_extent
from fupan.periods import Period
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Selection
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.parts import row_count
from fupan.semantic.terms import Term, dimension
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse
from fupan.warehouse.partitions import recent

MOST_VALUES, MOST_KEPT = 5000, 200_000
MOST_EXPANDED = 50
KEPT_SECONDS = 600
"""A warehouse does not say when its rows change, so its values are read again after this long."""


_loaded: dict[Path, dict[str, Any]] = {}


@dataclass(frozen=True)
class Values:
    found: list[Value]
    whole: bool
    """If not, the dimension has too many, and these are those that occur in the text."""


def tables_of(dictionary: Dictionary, metrics: Sequence[str]) -> list[str]:
    """Derived metrics are expanded only if there are few, since the others name every table between them."""
    found: list[str] = []
    for name in filter(dictionary.metrics.__contains__, metrics):
        if len(metrics) > MOST_EXPANDED:
            found += filter(dictionary.tables.__contains__, [dictionary.metrics[name].table or ""])
            continue
        with suppress(InputError):
            found += dictionary.measure(name).tables
    return list(dict.fromkeys(found))


def days_of(warehouse: Warehouse, tables: Iterable[str]) -> Period | None:
    """From the first day on which one of the tables has rows to the last."""
    extents = [warehouse.once(find_extent, table) for table in tables if warehouse.dictionary.tables[table].time]
    days = [end.date() for extent in extents for end in (extent.first, extent.last) if end]
    return Period(min(days), max(days)) if days else None


def find_values(warehouse: Warehouse, table: str, name: str, text: str) -> Values:
    every = _counted(warehouse, table, name, MOST_VALUES)
    return Values(sorted(every or occurring(warehouse, table, name, text), key=str), every is not None)


def occurring(warehouse: Warehouse, table: str, name: str, text: str) -> dict[Value, int]:
    """The values that are written in the text, with their rows."""

    def occurs(binding: Binding) -> exp.Expr:
        value = exp.Lower(this=exp.cast(binding.dimension(name), "varchar"))
        return exp.func("contains", exp.Literal.string(fold(text)), value)

    return _counted(warehouse, table, name, MOST_VALUES, occurs) or {}


def _counted(warehouse: Warehouse, table: str, name: str, most: int, *where: Term) -> dict[Value, int] | None:
    """None if there are too many."""
    count = row_count(table)
    result = warehouse.fetch(Selection([count], None, {"_value": dimension(name)}, [recent, *where]), most)
    return None if result.cut else {row["_value"]: int(row[count.name] or 0) for row in result.rows}


@dataclass(frozen=True)
class Known:
    """All of a dimension's values, with the rows of each and the part of its name that any mention has."""

    values: list[Value]
    rows: list[int]
    cores: list[str]

    def mentioned(self, text: str) -> Iterator[tuple[Value, int]]:
        folded = key(text)
        return ((self.values[at], self.rows[at]) for at, core in enumerate(self.cores) if core in folded)


def known_values(warehouse: Warehouse, table: str, name: str) -> Known | None:
    """Kept for each data role until the data changes, so that a question scans nothing to be read.

    None if the dimension has too many to keep.
    """
    workspace, version = warehouse.workspace, warehouse.once(_version)

    def is_fresh(kept: dict[str, Any]) -> bool:
        expired = workspace.settings.connections and time() - kept.get("at", 0) > KEPT_SECONDS
        return kept.get("version") == version and not expired

    file = workspace.state / "values" / f"{_digest(workspace.caller.access, table, name)}.json"
    if not is_fresh(kept := _loaded.get(file, {})):
        with suppress(OSError, ValueError):
            kept = json.loads(file.read_bytes())
    if not is_fresh(kept):
        kept = {"version": version, "at": time(), "known": _read(warehouse, table, name)}
        write_whole(file.parent, {file.name: json.dumps(kept).encode()})
    _loaded[file] = kept
    return Known(*kept["known"]) if kept["known"] else None


def _read(warehouse: Warehouse, table: str, name: str) -> tuple[list[Value], list[int], list[str]] | None:
    if (counts := _counted(warehouse, table, name, MOST_KEPT)) is None:
        return None
    endings = tuple(sorted([*listed_words("words")["ending"], "s", "y"], key=len, reverse=True))

    def core(text: str) -> str:
        return text.removesuffix(next(filter(text.endswith, endings))) if text.endswith(endings) else text

    return list(counts), list(counts.values()), [core(key(str(value))) for value in counts]


def _version(warehouse: Warehouse) -> str:
    files = warehouse.engine.files
    stamps = [(file, (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file in files]
    return _digest(stamps, _declared(warehouse.dictionary))


@once_per_dictionary
def _declared(dictionary: Dictionary) -> str:
    settings = dictionary.workspace.settings
    return _digest(settings.tables, settings.connections, settings.timezone)


def _digest(*facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
