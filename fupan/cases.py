"""What people decided about a retrospective, and what earlier ones concluded."""

from datetime import datetime
from typing import Literal

from fupan.claims import Frozen, Number
from fupan.prose import Prose
from fupan.settings.fields import Segment


class Decision(Frozen):
    metric: str
    cause: int
    verdict: Literal["confirmed", "rejected", "corrected"]
    note: Prose | None = None
    """For a correction, the true cause."""
    by: str


class Signature(Frozen):
    outcome: Literal["approved", "rejected"]
    by: str
    at: datetime
    reason: str = ""
    overrode_block: bool = False


class Review(Frozen):
    version: int = 0
    decisions: list[Decision] = []
    edits: dict[str, Prose] = {}
    """By slot: `conclusion`, `finding:METRIC` or `advice:INDEX`."""
    signature: Signature | None = None


class Remedy(Frozen):
    """What was done, and whether it worked."""

    text: str
    owner: str
    state: str
    outcome: Literal["worked", "no_effect", "worse", "unclear"] | None = None
    before: Number = None
    after: Number = None


class Precedent(Frozen):
    run: str
    title: str
    metrics: list[str]
    scope: Segment
    conclusion: str
    remedies: list[Remedy] = []


class Passage(Frozen):
    """Part of one of the workspace's Markdown documents."""

    path: str
    heading: str
    text: str


class Memory(Frozen):
    last: Precedent | None = None
    """The last conclusion on the same metrics and scope."""
    similar: list[Precedent] = []
    passages: list[Passage] = []
