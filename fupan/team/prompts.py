"""Access to what the team says to a model."""

import tomllib
from collections.abc import Iterable
from functools import cache

from fupan.evidence import Clue, Post
from fupan.llm.tokens import cut
from fupan.team.inquiry import Inquiry
from fupan.team.window import Window
from fupan.wording import template_text

QUESTION_TOKENS, REMARK_TOKENS, POST_TOKENS, MOST_REMARKS = 300, 100, 150, 4
_URGENCY = ("fault", "unknown", "fact", "healthy")


@cache
def _prompts() -> dict[str, str]:
    return tomllib.loads(template_text("prompts/diagnosis.toml"))


def say(key: str, **values: object) -> str:
    return _prompts()[key].format(**values)


def label(clue: Clue) -> str:
    return f"{clue.kind}:{clue.name}"


def brief(inquiry: Inquiry, window: Window) -> str:
    start, end = (f"{moment.astimezone(inquiry.workspace.settings.zone):%Y-%m-%dT%H:%M}" for moment in window)
    return say("brief", question=cut(inquiry.question, QUESTION_TOKENS), start=start, end=end)


def remarks(posts: Iterable[Post]) -> list[str]:
    """The latest. They are the user's words, which no compaction drops."""
    return [cut(post.text, REMARK_TOKENS) for post in posts if post.kind == "remark"][-MOST_REMARKS:]


def evidence_lines(posts: Iterable[Post]) -> list[str]:
    """Faults first, since it is the end of a long list that is cut."""
    found = [(post.id, post.evidence) for post in posts if post.evidence]
    return [
        say("evidence", id=id, state=each.state, subject=label(each.subject), text=cut(each.statement, POST_TOKENS))
        + (f" ({each.result})" if each.result else "")
        for id, each in sorted(found, key=lambda pair: _URGENCY.index(pair[1].state))
    ]


def language_of(inquiry: Inquiry) -> str:
    return say(f"in_{inquiry.workspace.settings.language}")
