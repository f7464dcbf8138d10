"""The one way to ask a model for a judgement."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

from fupan.judgement import Fallback
from fupan.llm.replies import Rejected
from fupan.llm.views import View
from fupan.workspace import Workspace

__all__ = ["Answer", "Rejected", "consult"]

T = TypeVar("T", bound=BaseModel)
R = TypeVar("R")


@dataclass(frozen=True)
class Answer(Generic[R]):
    value: R | None
    author: Literal["model"] | Fallback
    """Anything but `model` says why there is no value, and rules must answer."""
    model: str | None


def consult(
    workspace: Workspace, step: str, instructions: str, view: View, shape: type[T], accept: Callable[[T], R]
) -> Answer[R]:
    """Nothing that the model or its endpoint does is raised.

    `instructions` are the step's fixed words. They get the system role, so no data belongs in them. `accept` turns a
    reply into the result, or raises Rejected, which goes back to the model.
    """
    if not (model := workspace.settings.model):
        return Answer(None, "absent", None)

    # Importing openai takes 0.4 s.
    from fupan.llm.conversation import converse

    return Answer(*converse(workspace, model, step, instructions, view, shape, accept))
