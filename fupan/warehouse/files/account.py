"""What was done to a file, and what it left open."""

import re
from pathlib import Path

from pydantic import BaseModel

from fupan.warehouse.files.cells import quoted
from fupan.warehouse.files.spellings import CURRENCY


class Doubt(BaseModel):
    """Why a column stays text: a value that can be read in several ways, or one that is unlike the others."""

    example: str
    setting: str | None = None
    options: list[str] = []

    @property
    def remedies(self) -> list[str]:
        return [f"`{self.setting}: {option}`" for option in self.options]

    def message(self, column: str) -> str:
        if not self.setting:
            return (
                f'column {column} holds text, such as "{self.example}", among numbers or times of one spelling and '
                "currency. Correct the file, or convert the column with `source: {sql: ...}`."
            )
        return (
            f'column {column} is ambiguous: "{self.example}" can be read in more than one way, and no value settles '
            f"it. Set {' or '.join(self.remedies)} in its source, as in "
            f"`source: {{path: ..., {self.setting}: {self.options[0]}}}`."
        )


class Account(BaseModel):
    notes: list[tuple[str, dict[str, str]]] = []
    """Rows that were left out and columns that were converted, each as a phrase's name and its values."""
    questions: dict[str, Doubt] = {}
    """The columns that stay text because they are ambiguous."""
    strays: dict[str, Doubt] = {}
    """The columns of numbers or times that stay text because of some other value."""
    times: dict[str, str] = {}
    """The columns that are days only if they are the table's time, such as 20260302, each with SQL to read it."""
    latent: dict[str, str] = {}
    """The columns that the file declares as text, and that are plain numbers or times if need be, each with SQL."""
    codes: list[str] = []
    """Those of `latent` that have values such as 1.1 and 1.10. They are numbers unless they are used as labels."""
    types: dict[str, str] = {}
    in_place: bool = False
    """The files are Parquet that needs no change, so they were not copied."""
    delimiter: str = ""
    declared: list[str] = []
    """As in `Cells`, for one of several files until their types are decided together."""
    habits: dict[str, str] = {}
    """What such a file shows by itself of how it writes numbers and dates."""

    @classmethod
    def of(cls, parquet: Path) -> "Account":
        return cls.model_validate_json(parquet.with_suffix(".json").read_bytes())

    def note(self, phrase: str, /, **values: object) -> None:
        if (note := (phrase, {name: str(value) for name, value in values.items()})) not in self.notes:
            self.notes.append(note)

    def currency(self, column: str) -> str | None:
        """A column with several would have stayed text, so one example tells."""
        examples = (values.get("example", "") for _, values in self.notes if values.get("column") == column)
        return next((found[0] for each in examples if (found := re.search(CURRENCY, each))), None)

    def keep_code(self, column: str) -> None:
        self.latent[column] = f"{quoted(column)}::double"
        self.codes.append(column)
