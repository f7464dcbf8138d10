"""A question as a row of tokens, from which each rule takes what it can account for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fupan.ask.vocabulary import Token, tidy
from fupan.errors import MOST_CHOICES
from fupan.replies import Lack, Reply
from fupan.voice import Voice
from fupan.wording import printable

_PRIVATE_USE = 0xE000


class Unanswered(Exception):
    def __init__(self, lack: Lack, sentence: str, unknown: Iterable[str] = (), choices: Iterable[str] = ()) -> None:
        self.reply = Reply(
            tier="rejected",
            sentence=printable(sentence),
            lack=lack,
            unknown=list(dict.fromkeys(unknown)),
            choices=list(dict.fromkeys(choices))[:MOST_CHOICES],
        )


class Row:
    def __init__(self, text: str, tokens: Sequence[Token], voice: Voice) -> None:
        self.text, self.voice = text, voice
        self.tokens = list(tokens)
        self.left = [token for token in tokens if token.kind != "filler"]
        """What no rule has taken yet."""

    def of(self, *kinds: str) -> list[Token]:
        return [token for token in self.left if token.kind in kinds]

    def said(self, *kinds: str) -> bool:
        """Whether taken or not."""
        return any(token.kind in kinds for token in self.tokens)

    def find(self, pattern: str) -> list[tuple[list[Token], ...]]:
        """The groups of each match of a regular expression whose letters are the kinds of what is left."""
        letters: dict[str, str] = {}

        def letter(kind: str) -> str:
            return letters.setdefault(kind, chr(_PRIVATE_USE + len(letters)))

        compiled = re.compile(re.sub(r"[a-z_]+", lambda kind: letter(kind[0]), pattern).replace(" ", ""))
        return [
            tuple(self.left[slice(*match.span(group + 1))] for group in range(compiled.groups))
            for match in compiled.finditer("".join(letter(token.kind) for token in self.left))
        ]

    def each(self, pattern: str) -> list[Token]:
        """The tokens of all the groups of all the matches."""
        return [token for groups in self.find(pattern) for group in groups for token in group]

    def take(self, pattern: str) -> list[tuple[list[Token], ...]]:
        """As `find`. What is in a group is accounted for from now on."""
        found = self.find(pattern)
        self.drop(*self.each(pattern))
        return found

    def take_all(self, *kinds: str) -> list[Token]:
        self.drop(*(found := self.of(*kinds)))
        return found

    def drop(self, *tokens: Token) -> None:
        self.left = [token for token in self.left if token not in tokens]

    def recast(self, token: Token, kind: str, *meanings: object) -> Token:
        self.swap(token, other := replace(token, kind=kind, meanings=meanings))
        return other

    def swap(self, token: Token, *others: Token) -> None:
        kept = {*self.left, *(others if token in self.left or token.kind == "filler" else ())}
        self.tokens = [new for old in self.tokens for new in (others if old == token else [old])]
        self.left = [each for each in self.tokens if each in kept and each.kind != "filler"]

    def between(self, first: Token, second: Token) -> list[Token]:
        return self.tokens[self.tokens.index(first) + 1 : self.tokens.index(second)]

    def reworded(self, first: Token, words: str, last: Token | None = None) -> str:
        text = tidy(f"{self.text[: first.start]} {words} {self.text[(last or first).end :]}")
        return re.sub(r" (?=[,.?!。])|(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])", "", text)

    def without(self, token: Token) -> "Row":
        """For rewording in two places. The other tokens keep their positions."""
        return Row(self.text[: token.start].ljust(token.end) + self.text[token.end :], [], self.voice)

    def extended(self, words: str) -> str:
        return self.voice.say("ask.extended", question=self.text.rstrip("?.!。 "), words=words)

    def quote(self, tokens: Sequence[Token]) -> str:
        return self.text[min(token.start for token in tokens) : max(token.end for token in tokens)]

    def unread(self, phrase: str, tokens: Sequence[Token], **values: object) -> Unanswered:
        """For words that a model might yet make sense of."""
        words = self.quote(tokens)
        return Unanswered("words", self.voice.say(f"ask.{phrase}", words=words, **values), [words])

    def doubt(self, phrase: str, choices: Iterable[str], **values: object) -> Unanswered:
        return Unanswered("choice", self.voice.say(f"ask.{phrase}", **values), choices=choices)

    def lacking(self, phrase: str, **values: object) -> Unanswered:
        return Unanswered("data", self.voice.say(f"ask.{phrase}", **values))
