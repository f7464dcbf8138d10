"""What was judged about the findings, by a model or by rule. None of it is a figure."""

from typing import Literal

from fupan.claims import Frozen
from fupan.prose import Prose
from fupan.settings.fields import Segment

Fallback = Literal["absent", "down", "invalid", "budget"]
"""Why rules answered, and not the model."""


Author = Literal["model"] | Fallback


class Advice(Frozen):
    horizon: Literal["short", "long"]
    action: str
    metric: str | None = None
    cause: int | None = None
    """The finding behind it: an index into the metric's causes."""
    segment: Segment = {}
    text: Prose | None = None
    """A model's wording of the action."""


class Ranked(Frozen):
    metric: str
    cause: int
    reason: Prose | None = None


class Judgement(Frozen):
    model: str | None = None
    ranking: list[Ranked] = []
    """The likeliest causes, at most three."""
    wording: dict[str, Prose] = {}
    """A model's account of each metric."""
    authors: dict[str, Author] = {}
    """For each step that had something to judge, who answered."""
