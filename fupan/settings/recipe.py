"""What a `recipe.yaml` may say."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fupan.errors import InputError, suggest
from fupan.periods import Period, relative_period
from fupan.settings.fields import Block, Language, Names, Text, listed

_BASELINES = ("weekdays", "previous", "last-year")


class Pick(Block):
    """One name, or else whatever meets all of the conditions."""

    name: str | None = None
    like: Names = []
    unit: Names = []
    role: Literal["watched", "goal", "burden", "neutral", "total", "ratio"] | None = None
    otherwise: bool = False


class Level(Block):
    name: str | None = None
    like: Names = []
    role: Literal["hierarchy"] | None = None


def _entries(value: Any) -> Any:
    return [entry if isinstance(entry, dict) else {"name": entry} for entry in listed(value)]


def _in_each_language(value: Any) -> Any:
    return value if isinstance(value, dict) else {"en": value, "zh": value}


def period_on(text: str, today: date) -> Period:
    return Period.parse(text) if text[:1].isdigit() else relative_period(text, today)


def _checked_period(text: str) -> str:
    period_on(text, date.today())
    return text


def _checked_baseline(text: str) -> str:
    if text[:1].isdigit():
        Period.parse(text)
    elif text not in _BASELINES:
        raise InputError(f'"{text}" is neither a period nor a kind. {suggest(text, _BASELINES)}')
    return text


class Recipe(Block):
    description: Annotated[dict[Language, str], BeforeValidator(_in_each_language)] = {}
    synonyms: Names = []
    campaign: bool = False
    metrics: Annotated[list[Pick], BeforeValidator(_entries)] = []
    most: int = Field(6, gt=0)
    drill: Annotated[list[Level], BeforeValidator(_entries)] = []
    evidence: Annotated[list[Pick], BeforeValidator(_entries)] = []
    style: Literal["full", "brief", "monthly"] = "full"
    period: Annotated[Text, AfterValidator(_checked_period)] | None = None
    baseline: Annotated[Text, AfterValidator(_checked_baseline)] | None = None
