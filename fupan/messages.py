"""What is sent to a channel. All of it is plain text: each channel lays it out, and escapes it."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from fupan.settings.fields import Language
from fupan.wording import phrases


class Item(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    headline: str
    details: list[str] = []
    link: str | None = None
    """An address in the text is made unclickable, since it may come from the data. This one is not."""
    data: dict[str, Any] = {}
    """The same for programs. Only a plain webhook gets it."""


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    title: str
    items: list[Item]
    """The most important first, since a channel leaves out what does not fit."""
    link: str | None = None
    tone: Literal["alert", "recovery", "info"] = "info"
    language: Language = "en"


def withheld(name: str, language: Language) -> Item:
    """What a channel is told of something that its data role does not cover."""
    return Item(headline=phrases(language)["roles.withheld"].format(name=name))
