"""What fupan asks back, where words can be read in more than one way or not at all."""

from collections.abc import Sequence
from dataclasses import dataclass

from fupan.ask.vocabulary import Token
from fupan.brief import Request
from fupan.errors import MOST_CHOICES, InputError
from fupan.settings.fields import Language
from fupan.wording import phrases, printable


@dataclass(frozen=True)
class Choice:
    label: str
    """What the user would write to mean this."""
    request: Request


class Question(InputError):
    def __init__(self, message: str, asked: str = "", choices: Sequence[Choice] = (), unread: Sequence[Token] = ()):
        super().__init__(message)
        self.asked, self.choices = asked, choices
        self.unread = unread
        """The words that rules do not know. Only these go to a model, which cannot settle a true ambiguity."""


@dataclass(frozen=True)
class Asker:
    request: Request
    text: str
    language: Language

    def say(self, name: str, /, **values: object) -> str:
        return printable(phrases(self.language)[f"request.{name}"].format(**values))

    def question(
        self, name: str, choices: Sequence[Choice] = (), unread: Sequence[Token] = (), /, **values: object
    ) -> Question:
        asked, choices = self.say(name, **values), list({each.label: each for each in choices}.values())
        offered = self.say("choices", choices=" | ".join(each.label for each in choices[:MOST_CHOICES]))
        return Question(f"{asked} {offered}" if choices else asked, asked, choices[:MOST_CHOICES], unread)

    def option(self, name: str, value: object) -> Choice:
        return Choice(printable(f"--{name} {value}"), self.request.model_copy(update={name: str(value)}))

    def reworded(self, start: int, end: int, words: str) -> Choice:
        text = f"{self.text[:start]} {words} {self.text[end:]}"
        return Choice(printable(words), self.request.model_copy(update={"metrics": [text]}))

    def as_note(self, start: int, end: int) -> Choice:
        return self.reworded(start, end, self.say("note", words=self.text[start:end].strip("();")))
