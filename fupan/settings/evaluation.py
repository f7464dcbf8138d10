"""How the cases under `evaluation/` are run and judged."""

from pydantic import Field

from fupan.settings.calendar import Cron
from fupan.settings.fields import Block, Names

MOST_REPEATS = 20


class Evaluating(Block):
    cron: Cron | None = Field(
        "23 5 * * *", description="When `fupan serve` evaluates, in local time. `null` for never."
    )
    repeats: int | None = Field(
        None,
        ge=1,
        le=MOST_REPEATS,
        description="How often each case is run. By default once, and 3 times with a model.",
    )
    target: float = Field(
        0.9, ge=0, le=1, description="The share of right answers that passes, and at which tuning stops."
    )
    wrong: float = Field(0.01, ge=0, le=1, description="The largest share of wrong answers that passes.")
    drop: float = Field(
        0, ge=0, le=1, description="A score that worsens by more than this, and its spread, has dropped."
    )
    notify: Names = Field([], description="The channels that hear of a drop.")
