"""A draft, and the list of those that wait for a person."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Literal, get_args

from fupan.claims import Frozen
from fupan.evaluation.cases import QuestionCase, RetrospectiveCase, load_cases
from fupan.evaluation.retrospectives import title_of
from fupan.store import evaluations
from fupan.store.database import connect
from fupan.workspace import Workspace

Origin = Literal["rephrased", "down", "error", "refused", "empty", "up", "review", "dashboard", "dictionary"]
"""The most telling first."""


class Draft(Frozen):
    name: str
    origin: Origin
    run: str
    """Only those who may see this run see the draft."""
    note: str = ""
    """The rephrasing, the reply that was given, or the saved query's file."""
    case: QuestionCase | RetrospectiveCase

    @property
    def title(self) -> str:
        return _title(self.case)


def draft_of(case: QuestionCase | RetrospectiveCase, origin: Origin, run: str, note: str = "") -> Draft:
    return Draft(name=name_of(case), origin=origin, run=run, note=note, case=case)


def name_of(case: QuestionCase | RetrospectiveCase) -> str:
    """The same for a question that is asked again, so that it is proposed and rejected only once."""
    identity = repr((" ".join(_title(case).casefold().split()), case.role))
    return f"{'q' if isinstance(case, QuestionCase) else 'r'}-{sha256(identity.encode()).hexdigest()[:8]}"


class Pile:
    """What has been drafted, rejected or confirmed so far."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._confirmed = workspace, {name_of(filed.case) for filed in load_cases(workspace)}
        with connect(workspace) as store, store.begin():
            self._states = evaluations.draft_states(store)

    def wants(self, name: str, origin: Origin) -> bool:
        state, rank = self._states.get(name, ("open", len(get_args(Origin))))
        return name not in self._confirmed and state == "open" and _rank(origin) < rank

    def add(self, drafts: Iterable[Draft]) -> list[Draft]:
        added = []
        for draft in drafts:
            if self.wants(draft.name, draft.origin):
                save_draft(self.workspace, draft)
                self._states[draft.name] = "open", _rank(draft.origin)
                added.append(draft)
        return added


def save_draft(workspace: Workspace, draft: Draft) -> None:
    with connect(workspace) as store, store.begin():
        evaluations.save_draft(store, draft.name, draft.run, _rank(draft.origin), draft)


def list_drafts(workspace: Workspace) -> list[Draft]:
    with connect(workspace) as store, store.begin():
        drafts = [Draft.model_validate(body) for body in evaluations.open_drafts(store)]
    return sorted(drafts, key=lambda draft: (_rank(draft.origin), draft.title.casefold()))


def _rank(origin: Origin) -> int:
    return get_args(Origin).index(origin)


def _title(case: QuestionCase | RetrospectiveCase) -> str:
    return " → ".join([*case.after, case.question]) if isinstance(case, QuestionCase) else title_of(case)
