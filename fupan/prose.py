"""Words of a model or a reviewer. Every quantity in them is a claim, which the renderer writes out."""

from typing import Literal

from fupan.claims import Claim, Frozen


class Reference(Frozen):
    claim: Claim
    name: str | None
    """The claim's name in the findings. None for a number that a reviewer entered, which cannot be traced."""
    form: Literal["value", "size", "direction"] = "value"
    """`size` has no sign, and `direction` is a word such as "rose"."""
    written: str = ""
    """The number as it was written, where that is kept: a reviewer's, or a small count."""


class Prose(Frozen):
    pieces: list[str | Reference]
    author: Literal["model", "reviewer"]
    by: str
    """The model's name, or the person's."""

    @property
    def references(self) -> list[Reference]:
        return [piece for piece in self.pieces if isinstance(piece, Reference)]
