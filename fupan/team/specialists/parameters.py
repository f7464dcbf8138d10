"""The typed parameters of an operation."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, FiniteFloat, TypeAdapter, ValidationError, model_validator

from fupan.errors import InputError, suggest
from fupan.settings.fields import Block
from fupan.wording import printable

LONGEST_TEXT = 1000
LONGEST_LIST = 100
_TYPES: dict[str, tuple[Any, str]] = {
    "text": (str, "text"),
    "integer": (int, "a whole number"),
    "number": (FiniteFloat, "a number"),
    "boolean": (bool, "true or false"),
    "time": (datetime, "a time such as 2026-03-02T09:00"),
    "list": (list[str], "a list of texts"),
}


class Parameter(Block):
    type: Literal["text", "integer", "number", "boolean", "time", "list"] = "text"
    description: str = ""
    optional: bool = False
    default: Any = None
    choices: list[str] = []
    pattern: re.Pattern[str] | None = None
    least: float | None = None
    most: float | None = None
    format: str | None = None
    """How a time is sent over HTTP: `seconds` or `milliseconds` since 1970, or as strftime writes it in UTC."""

    @model_validator(mode="after")
    def _good_default(self) -> Self:
        if self.default is not None:
            self.read("default", self.default, ZoneInfo("UTC"))
        return self

    @property
    def required(self) -> bool:
        return not self.optional and self.default is None

    def read(self, name: str, given: Any, zone: ZoneInfo) -> Any:
        """A model writes most values as text: `"3"` is a number, and `"a, b"` a list."""
        kind, called = _TYPES[self.type]
        if self.type == "list" and isinstance(given, str):
            given = [part.strip() for part in given.split(",")]
        try:
            value = TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(given)
            if isinstance(value, datetime):
                return value.astimezone(zone) if value.tzinfo else value.replace(tzinfo=zone)
        except (ValidationError, OverflowError):
            raise InputError(f"{name} must be {called}.") from None
        if isinstance(value, list) and not 0 < len(value) <= LONGEST_LIST:
            raise InputError(f"{name} must have from 1 to {LONGEST_LIST} entries.")
        for each in value if isinstance(value, list) else [value]:
            self._require_text(name, each) if isinstance(each, str) else self._require_range(name, each)
        return value

    def written(self, value: Any) -> Any:
        if not isinstance(value, datetime):
            return value
        if scale := {"seconds": 1, "milliseconds": 1000}.get(self.format or ""):
            return int(value.timestamp() * scale)
        return value.astimezone(UTC).strftime(self.format) if self.format else value.isoformat()

    def _require_text(self, name: str, text: str) -> None:
        if len(text) > LONGEST_TEXT or printable(text).encode(errors="replace").decode() != text:
            raise InputError(f"{name} must be one line of at most {LONGEST_TEXT:,} characters.")
        if self.choices and text not in self.choices:
            raise InputError(f'{name} cannot be "{text}". {suggest(text, self.choices)}')
        if self.pattern and not self.pattern.fullmatch(text):
            raise InputError(f"{name} must have the form {self.pattern.pattern}.")

    def _require_range(self, name: str, number: float) -> None:
        if self.least is not None and number < self.least:
            raise InputError(f"{name} must be at least {self.least:g}.")
        if self.most is not None and number > self.most:
            raise InputError(f"{name} must be at most {self.most:g}.")


def read_parameters(declared: Mapping[str, Parameter], given: Mapping[str, Any], zone: ZoneInfo) -> dict[str, Any]:
    """Typed values. An optional parameter that was not given is left out."""
    for name in given:
        if name not in declared:
            raise InputError(f'it has no parameter "{printable(name)[:80]}". {suggest(name, declared)}')
    values = {}
    for name, parameter in declared.items():
        value = parameter.default if given.get(name) in (None, "") else given[name]
        if value is not None:
            values[name] = parameter.read(name, value, zone)
        elif parameter.required:
            raise InputError(f'it needs the parameter "{name}". {parameter.description}'.strip())
    return values
