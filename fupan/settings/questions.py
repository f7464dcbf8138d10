"""How questions that go beyond the dictionary are answered."""

from typing import Literal

from pydantic import Field

from fupan.settings.fields import Block
from fupan.settings.model import Model

Strategy = Literal["typed", "direct", "stepwise"]
"""A typed query, SQL at once, or SQL after a plan in words."""


class Example(Block):
    question: str = Field(description="As a user would ask it.")
    sql: str = Field(description="The SELECT that answers it, which a person has verified.")


class Voting(Block):
    models: list[Model] = Field([], description="Those that vote beside `model`, which also judges.")
    strategies: list[Strategy] = Field(
        ["typed", "direct", "stepwise"], min_length=1, description="Each model writes one candidate in each way."
    )
    seconds: float = Field(60, gt=0, description="A candidate that takes longer is dropped.")
    share: float = Field(0.6, gt=0.5, le=1, description="The agreement that wins without a judge.")


class Asking(Block):
    score: int = Field(80, ge=0, le=100, description="A model writes queries only if `fupan check` scores above this.")
    examples: list[Example] = Field([], description="Shown to the model with questions of a similar shape.")
    voting: Voting | None = Field(None, description="Off by default. `{}` turns it on.")
