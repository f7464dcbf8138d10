"""Running cases under one dictionary, each with its own role."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

from fupan.callers import OPERATOR
from fupan.errors import InputError, Refusal, ServiceError
from fupan.evaluation.attempts import Attempt, measured
from fupan.evaluation.cases import Filed, QuestionCase, RetrospectiveCase
from fupan.evaluation.questions import Examiner
from fupan.evaluation.references import Expected, Pin, expect, own_pin
from fupan.evaluation.retrospectives import Retrospect, Reviewer
from fupan.settings.evaluation import MOST_REPEATS
from fupan.warehouse.door import Results, Warehouse, open_warehouse
from fupan.workspace import Workspace

CALLER = "evaluation"
"""In the audit log."""
REPEATS_WITH_MODEL = 3
MOST_OUTAGES = 3

progress = logging.getLogger("fupan.progress")


@dataclass
class Desk:
    """A warehouse for each role, opened when it is first needed."""

    workspace: Workspace
    run: str | None
    results: Results | None
    stack: ExitStack
    opened: dict[str | None, Warehouse] = field(default_factory=dict)

    def __call__(self, role: str | None) -> Warehouse:
        if role not in self.opened:
            caller = self.workspace.caller
            acting = self.workspace.acting(role, CALLER if caller.name == OPERATOR else caller.name)
            # A role may have been widened since a draft was made under it.
            if not (acting.caller.access and caller.covers(acting.caller.access)):
                raise Refusal(f"this case reads more than the role of {caller.name} may see. Ask an admin.")
            self.opened[role] = self.stack.enter_context(open_warehouse(acting, self.run, self.results))
        return self.opened[role]


@contextmanager
def open_desk(workspace: Workspace, run: str | None = None, results: Results | None = None) -> Iterator[Desk]:
    """With `results`, no query runs twice. That is only for work that does not tell how long an answer takes."""
    with ExitStack() as stack:
        yield Desk(workspace, run, results, stack)


@dataclass
class Suite:
    judges: list[tuple[Filed, Examiner | Reviewer]] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)
    """Cases whose reference fails, with the reason. One that has earlier rows is scored too, so that a drop is told."""

    @property
    def pins(self) -> dict[str, Pin]:
        found = {filed.name: judge.expected.pin for filed, judge in self.judges if isinstance(judge, Examiner)}
        return {name: pin for name, pin in found.items() if pin}

    def run(self, desk: Desk, repeats: int = 1, *, keep: bool = False) -> list[Attempt]:
        attempts: list[Attempt] = []
        for repeat in range(1, repeats + 1):
            for filed, judge in self.judges:
                attempt = measured(partial(judge.attempt, desk(filed.case.role)), desk.workspace if keep else None)
                attempts.append(attempt.model_copy(update={"case": filed.name, "place": filed.place, "repeat": repeat}))
                _require_service(attempts)
                if len(attempts) % 25 == 0:
                    progress.info("  %d of %d", len(attempts), len(self.judges) * repeats)
        return attempts


def prepare(desk: Desk, cases: Sequence[Filed], pins: dict[str, Pin], retrospect: Retrospect | None = None) -> Suite:
    """With what each case expects. Without `retrospect`, only the questions."""
    suite = Suite()
    for filed in cases:
        if isinstance(filed.case, RetrospectiveCase) and retrospect:
            suite.judges.append((filed, Reviewer(filed.case, retrospect)))
        elif isinstance(filed.case, QuestionCase):
            warehouse, known = desk(filed.case.role), pins.get(filed.name) or own_pin(filed.case)
            try:
                suite.judges.append((filed, Examiner(filed.case, expect(warehouse, filed.case, known))))
            except (InputError, Refusal) as error:
                suite.broken[filed.name] = f"{filed.place}: the reference of case {filed.name} fails: {error}"
                if known:
                    suite.judges.append((filed, Examiner(filed.case, Expected(known.rows, known, redefined=True))))
    return suite


def repeats_for(workspace: Workspace, asked: int | None) -> int:
    """Without a model, every run gives the same."""
    settings = workspace.settings
    if asked is not None and not 1 <= asked <= MOST_REPEATS:
        raise InputError(f"a case is run from 1 to {MOST_REPEATS} times, and not {asked}. Change `repeat`.")
    return asked or settings.evaluation.repeats or (REPEATS_WITH_MODEL if settings.model else 1)


def _require_service(attempts: list[Attempt]) -> None:
    """An outage says nothing of the answers, and waiting for it in every case could take hours."""
    if attempts[-1].failure != "service":
        return
    reaching = (each.failure for each in reversed(attempts) if each.failure == "service" or each.tokens)
    if list(islice(reaching, MOST_OUTAGES)) == ["service"] * MOST_OUTAGES:
        raise ServiceError(f"a service failed in {MOST_OUTAGES} cases, so nothing was scored: {attempts[-1].said}")
