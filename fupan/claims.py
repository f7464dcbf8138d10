"""A number that knows its formula and its query."""

import math
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from fupan.settings.fields import Value

Style = Literal["value", "change", "share", "growth", "times", "number"]
"""`value` and `change` are in the metric's unit; `share` and `growth` are fractions."""


_QUERIED = {"period", "day", "pooled", "bucket", "stretch", "like_pooled", "observed", "rows"}


def defined(value: Any) -> float | None:
    return None if value is None or not math.isfinite(value) else float(value) + 0.0  # Adding zero turns -0.0 into 0.0.


Number = Annotated[float | None, BeforeValidator(defined)]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Cited(Frozen):
    """A query with the rows that it returned."""

    id: str
    sql: str
    columns: list[str]
    rows: list[list[Value]]
    row_count: int


class Citation(Frozen):
    query: str
    match: dict[str, list[Value]] = {}
    """Picks the rows that matter among the query's."""


class Claim(Frozen):
    value: Number
    style: Style
    unit: str | None = None
    method: str
    """Names the formula in the templates."""
    expression: str | None = None
    """The arithmetic, where it comes from the dictionary."""
    operands: dict[str, Number] = {}
    sources: tuple[Citation, ...] = ()

    @classmethod
    def derive(cls, value: Any, style: Style, method: str, unit: str | None = None, **operands: "Claim") -> Self:
        """A number computed from other claims, which stands on all of their queries."""
        sources = distinct_sources(source for operand in operands.values() for source in operand.sources)
        values = {name: operand.value for name, operand in operands.items()}
        return cls(value=value, style=style, unit=unit, method=method, operands=values, sources=sources)

    @property
    def origin(self) -> Literal["queried", "computed", "entered"]:
        return "entered" if self.method == "entered" else "queried" if self.method in _QUERIED else "computed"

    def __float__(self) -> float:
        return math.nan if self.value is None else self.value


def distinct_sources(sources: Iterable[Citation]) -> tuple[Citation, ...]:
    return tuple({(source.query, repr(source.match)): source for source in sources}.values())


def change(current: Claim, baseline: Claim) -> Claim:
    value = float(current) - float(baseline)
    return Claim.derive(value, "change", "change", current.unit, current=current, baseline=baseline)


def growth(current: Claim, baseline: Claim) -> Claim:
    """A percent change means nothing from a baseline that is zero or negative."""
    value = float(current) / float(baseline) - 1 if float(baseline) > 0 else None
    return Claim.derive(value, "growth", "growth", current=current, baseline=baseline)


def amplification(current: Claim, baseline: Claim) -> Claim:
    value = float(current) / float(baseline) if float(baseline) > 0 and float(current) > 0 else None
    return Claim.derive(value, "times", "amplification", current=current, baseline=baseline)


def share(part: Claim, whole: Claim, method: str) -> Claim:
    return Claim.derive(float(part) / float(whole) if whole.value else None, "share", method, part=part, whole=whole)
