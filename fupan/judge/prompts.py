"""Access to what the judgement steps say to a model."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Literal

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from pydantic import BaseModel, Field, create_model

from fupan.brief import Brief
from fupan.grounding.binding import Ungrounded, bind_model_text
from fupan.grounding.facts import Ground
from fupan.llm.context import View
from fupan.llm.door import Rejected
from fupan.prose import Prose
from fupan.voice import Voice
from fupan.wording import printable


class Prompts:
    def __init__(self, voice: Voice) -> None:
        self.voice, self._macros = voice, _template().make_module({"voice": voice})

    @classmethod
    def of(cls, brief: Brief) -> "Prompts":
        return cls(Voice(brief.settings, brief.windows.period.first.year))

    def say(self, macro: str, *arguments: Any) -> str:
        return str(getattr(self._macros, macro)(*arguments)).strip("\n")

    def view(self, brief: Brief, lines: Iterable[str]) -> View:
        return View.of(self.say("brief", brief), brief.constraints, "\n".join(filter(None, lines)))

    def bind(self, text: str, ground: Ground, *, describes: bool = True) -> Prose:
        assert self.voice.settings.model
        try:
            prose = bind_model_text(text, ground, self.voice.settings.model.name, describes=describes)
        except Ungrounded as problem:
            raise Rejected(str(problem)) from None
        if self.voice.settings.language == "zh" and text.isascii():
            raise Rejected("Write in Chinese.")
        return prose


def one_of(options: Iterable[str]) -> Any:
    """The type of a field that takes only these, so that a provider with schemas cannot answer otherwise."""
    return Literal[tuple(options)]


def shape(name: str, **fields: Any) -> type[BaseModel]:
    """A reply's type, made for one call."""
    return create_model(name, **fields)


def several(entry: Any, least: int, most: int) -> Any:
    return Annotated[list[entry], Field(min_length=least, max_length=most)]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("fupan.templates", "prompts"),
        finalize=lambda value: printable(str(value)),  # A value from the data cannot start a line of its own.
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("judgement.jinja")
