"""A workspace in the making: its settings, the comments that go with them, and what the user should know."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from fupan.onboarding.check import Problem
from fupan.onboarding.phrases import say
from fupan.onboarding.yaml_text import block, flow
from fupan.periods import MONTHS_IN
from fupan.settings import Settings
from fupan.wording import printable
from fupan.workspace import Workspace
from fupan.yaml_values import Place

WIDTH = 110
_ORDER = ("source", "description", "time", "grain", "key", "joins", "dimensions", "hierarchy", "attributes")


@dataclass(frozen=True)
class Trial(Workspace):
    """Keeps its state elsewhere, so that a draft which fails leaves nothing behind."""

    scratch: Path = Path()

    @property
    def state(self) -> Path:
        return self.scratch


class Sketch:
    def __init__(self) -> None:
        self.top: dict[str, Any] = {"timezone": "UTC", "language": "en"}
        self.tables: dict[str, dict[str, Any]] = {}
        self.metrics: dict[str, dict[str, Any]] = {}
        self.notes: dict[Place, list[str]] = defaultdict(list)
        self.problems: list[Problem] = []
        self.days: dict[str, dict[date, int]] = {}
        """Each timed table's rows by day."""

    def say(self, phrase: str, /, **values: object) -> str:
        return say(self.top["language"], phrase if "." in phrase else f"init.{phrase}", **values)

    def note(self, place: Place, phrase: str, /, **values: object) -> None:
        self.notes[place].append(self.say(phrase, **values))

    def warn(self, place: Place, phrase: str, /, **values: object) -> None:
        self.note(place, phrase, **values)
        self.problems.append(Problem(severity="note", message=self.notes[place][-1]))

    def tell(self, table: str, message: str) -> None:
        """Of how a table's files were read."""
        self.notes["tables", table, "source"].append(message)
        self.problems.append(Problem(severity="note", message=self.say("file", table=table, message=message)))

    def trial(self, root: Path, scratch: Path) -> Trial:
        document = {**self.top, "tables": self.tables, "metrics": self.metrics}
        return Trial(root, Settings.model_validate(deepcopy(document)), {}, scratch=scratch)

    def text(self) -> str:
        return "\n".join(self._lines()) + "\n"

    def _lines(self) -> Iterator[str]:
        yield from (f"# {line}" for line in self.say("head").splitlines())
        yield ""
        for key, value in self.top.items():
            yield from self._entry((key,), value)
        yield from [f"# {self.say('holidays')}", ""]
        yield from self._entry(("tables",))
        for name, table in self.tables.items():
            yield from self._entry(("tables", name))
            for key in (*_ORDER, *(key for key in table if key not in _ORDER)):
                if table.get(key):
                    yield from self._entry(("tables", name, key), table[key])
        yield ""
        yield from self._entry(("metrics",), "" if self.metrics else {})
        for name, metric in self.metrics.items():
            yield from self._entry(("metrics", name))
            for key, value in metric.items():
                yield from self._entry(("metrics", name, key), value)
        frequent = [table for table in self.days if self.tables[table].get("grain") not in MONTHS_IN]
        if watched := next((name for name, each in self.metrics.items() if each.get("table") in frequent), None):
            dimensions = self.tables[self.metrics[watched]["table"]].get("dimensions", [])
            monitor = {"metric": watched, "by": [each for each in dimensions if isinstance(each, str)][:1]}
            yield from ["", f"# {self.say('monitors')}", "# monitors:", f"#   {flow(watched)}: {flow(monitor)}"]

    def _entry(self, place: Place, value: Any = "") -> Iterator[str]:
        indent = "  " * (len(place) - 1)
        head, notes = f"{indent}{flow(place[-1])}:", list(map(printable, self.notes.get(place, [])))
        line = f"{head} {flow(value)}" if value != "" else head
        if len(notes) == 1 and len(line) + len(notes[0]) < WIDTH:
            yield f"{line}  # {notes[0]}"
            return
        yield from (f"{indent}# {note}" for note in notes)
        if len(line) <= WIDTH or not isinstance(value, dict | list):
            yield line
        else:
            yield from (head, *(f"{indent}  {each}" for each in block(value)))
