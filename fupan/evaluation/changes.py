"""CI for the dictionary: what a change alters, and whether anything got worse. Nothing is stored."""

from collections.abc import Iterator, Sequence
from datetime import date

from fupan.ask.certified import by_dictionary
from fupan.claims import Frozen
from fupan.evaluation.attempts import SHOWN_ROWS, Attempt, Outcome
from fupan.evaluation.cases import QuestionCase, Row, load_cases
from fupan.evaluation.history import as_of
from fupan.evaluation.questions import reply_to
from fupan.evaluation.retrospectives import Retrospect
from fupan.evaluation.rows import same_rows
from fupan.evaluation.scores import RANKS, typical
from fupan.evaluation.suite import open_desk, prepare, repeats_for
from fupan.evaluation.values import MetricChange, compare_metrics
from fupan.periods import Period
from fupan.store.database import connect
from fupan.store.exchanges import recent_exchanges
from fupan.warehouse.door import Warehouse
from fupan.workspace import Workspace

MOST_ASKED = 100


class AnswerChange(Frozen):
    before: Outcome | None
    """None where the case's reference works only with the change."""
    regression: bool
    after: Attempt


class Altered(Frozen):
    """A question from use. Nobody has said which answer is right, so it is never a regression."""

    question: str
    before: str
    after: str
    rows_before: list[Row]
    rows_after: list[Row]


class Changes(Frozen):
    against: str
    passed: bool
    regressions: int
    cases: int
    metrics: list[MetricChange]
    answers: list[AnswerChange]
    asked: list[Altered]
    broken: list[str]


def compare(
    workspace: Workspace,
    ref: str,
    retrospect: Retrospect,
    repeats: int | None = None,
    only: Sequence[str] = (),
    period: str | None = None,
) -> Changes:
    period = None if period is None else str(Period.parse(period))
    cases, repeats, role = load_cases(workspace, only), repeats_for(workspace, repeats), workspace.caller.role
    with open_desk(as_of(workspace, ref)) as old, open_desk(workspace) as new:
        metrics = list(compare_metrics(old(role), new(role), period))
        earlier = prepare(old, cases, {}, retrospect)
        # What a reference returned before the change stands, unless a person has confirmed the case since.
        as_written = prepare(new, cases, {}).pins
        renewed = {
            filed.name
            for filed in cases
            if isinstance(filed.case, QuestionCase) and (pin := as_written.get(filed.name))
            if pin.definitions == filed.case.definitions
        }
        later = prepare(
            new, cases, {name: pin for name, pin in earlier.pins.items() if name not in renewed}, retrospect
        )
        before, after = typical(earlier.run(old, repeats)), typical(later.run(new, repeats))
        asked = list(_altered(workspace, old(role), new(role)))
    answers = [_change(before.get(name), now) for name, now in after.items() if _differs(before.get(name), now)]
    regressions = sum(each.regression for each in answers) + sum(each.change == "broken" for each in metrics)
    return Changes(
        against=ref,
        passed=not (regressions or later.broken),
        regressions=regressions,
        cases=len(after),
        metrics=metrics,
        answers=sorted(answers, key=lambda each: not each.regression),
        asked=asked,
        broken=list(later.broken.values()),
    )


def _differs(was: Attempt | None, now: Attempt) -> bool:
    if was is None:
        return True
    return (was.outcome, was.attribution, was.failure, was.actual) != (
        now.outcome,
        now.attribution,
        now.failure,
        now.actual,
    )


def _change(was: Attempt | None, now: Attempt) -> AnswerChange:
    worse = RANKS[now.outcome] < RANKS[was.outcome if was else "refused"]
    vaguer = was is not None and was.outcome == now.outcome and (now.attribution or 0) < (was.attribution or 0)
    return AnswerChange(before=was.outcome if was else None, regression=worse or vaguer, after=now)


def _altered(workspace: Workspace, old: Warehouse, new: Warehouse) -> Iterator[Altered]:
    """By the dictionary alone, since a model's answers differ by themselves."""
    with connect(workspace) as store:
        questions = {each.question: each.today for each in recent_exchanges(store, MOST_ASKED)}
    for question, today in questions.items():
        case = QuestionCase(question=question, today=date.fromisoformat(today))
        was, now = (reply_to(warehouse, case, by_dictionary) for warehouse in (old, new))
        if was.tier != now.tier or not same_rows(was.rows, now.rows, workspace.settings.zone):
            rows = {"rows_before": was.rows[:SHOWN_ROWS], "rows_after": now.rows[:SHOWN_ROWS]}
            yield Altered(question=question, before=was.sentence, after=now.sentence, **rows)
