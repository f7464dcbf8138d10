"""What was done to a file, and what it left open."""

from pathlib import Path

from pydantic import BaseModel


class Account(BaseModel):
    notes: list[str] = []
    """For the user: rows that were left out, and columns that were converted."""
    questions: dict[str, str] = {}
    """The columns that stay text because they are ambiguous, each with a message that names the setting."""
    strays: dict[str, str] = {}
    """The columns of numbers or times that stay text because of some other value, each with a message."""
    times: dict[str, str] = {}
    """The columns that are days only if they are the table's time, such as 20260302, each with SQL to read it."""
    latent: dict[str, str] = {}
    """The columns that the file declares as text, and that are plain numbers or times if need be, each with SQL."""
    types: dict[str, str] = {}
    in_place: bool = False
    """The files are Parquet that needs no change, so they were not copied."""
    semicolons: bool = False
    declared: list[str] = []
    """As in `Cells`, for one of several files until their types are decided together."""

    @classmethod
    def of(cls, parquet: Path) -> "Account":
        return cls.model_validate_json(parquet.with_suffix(".json").read_bytes())

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
