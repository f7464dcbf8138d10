"""A question as the dictionary's own terms. A follow-up starts from the one before it."""

from fupan.claims import Frozen
from fupan.periods import Grain
from fupan.settings.fields import Segment


class Lookup(Frozen):
    metrics: list[str] = []
    by: list[str] = []
    grain: Grain | None = None
    period: str | None = None
    scope: Segment = {}
