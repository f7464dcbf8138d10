"""How questions that go beyond the dictionary are answered."""

from pydantic import Field

from fupan.settings.fields import Block


class Example(Block):
    question: str = Field(description="As a user would ask it.")
    sql: str = Field(description="The SELECT that answers it, which a person has verified.")


class Asking(Block):
    score: int = Field(80, ge=0, le=100, description="A model writes queries only if `fupan check` scores above this.")
    examples: list[Example] = Field([], description="Shown to the model with questions of a similar shape.")
