"""What one attempt at a question comes to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fupan.replies import Lack
from fupan.settings.fields import Value

Note = tuple[str, dict[str, object]]
"""A phrase of the wording, and its values."""


@dataclass(frozen=True)
class Found:
    typed: bool
    columns: list[str]
    rows: list[dict[str, Value]]
    keys: list[str]
    sql: str
    written: str
    cut: bool
    units: dict[str, str] = field(default_factory=dict)
    labels: dict[str, Note] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)


@dataclass(frozen=True)
class Failed:
    lack: Lack
    reason: Note
    unknown: list[str] = field(default_factory=list)
    problem: str | None = None
    """As the model was told."""


Outcome = Found | Failed
Hand = Callable[[Callable[[], Outcome | None]], Outcome | None]
"""Runs work that needs the warehouse, whose connections belong to one thread."""


def directly(work: Callable[[], Outcome | None]) -> Outcome | None:
    return work()
