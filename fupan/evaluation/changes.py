"""CI for the dictionary: what a change alters, and whether anything got worse. Nothing is stored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from operator import attrgetter

from fupan.ask.certified import by_dictionary
from fupan.claims import Frozen
from fupan.errors import InputError
from fupan.evaluation.attempts import SHOWN_ROWS, Attempt, Outcome
from fupan.evaluation.cases import Filed, QuestionCase, load_cases
from fupan.evaluation.history import as_of
from fupan.evaluation.questions import reply_to
from fupan.evaluation.references import definitions_of
from fupan.evaluation.retrospectives import Retrospect
from fupan.evaluation.scores import RANKS, typical
from fupan.evaluation.suite import Desk, open_desk, prepare, repeats_for
from fupan.evaluation.values import MetricChange, compare_metrics
from fupan.periods import Period
from fupan.rows import Row, same_rows
from fupan.semantic.dictionary import Dictionary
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
    regressions: int = 0
    cases: int
    metrics: list[MetricChange] = []
    answers: list[AnswerChange] = []
    asked: list[Altered] = []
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
    with open_desk(as_of(workspace, ref), results={}) as old, open_desk(workspace, results={}) as new:
        if repr(old.workspace.settings) == repr(workspace.settings):  # == would overlook a change of order.
            # Nothing can differ, but a reference may still be broken.
            suite = prepare(new, cases, {}, retrospect)
            broken = list(suite.broken.values())
            return Changes(against=ref, passed=not broken, cases=len(suite.judges), broken=broken)
        metrics = list(compare_metrics(old(role), new(role), period))
        earlier = prepare(old, cases, {}, retrospect)
        renewed = dict(_renewed(new, cases))
        # What a reference returned before the change stands, unless a person has confirmed the case since.
        standing = {name: pin for name, pin in earlier.pins.items() if name not in renewed}
        later = prepare(new, cases, standing, retrospect)
        before, after = typical(earlier.run(old, repeats)), typical(later.run(new, repeats))
        asked = list(_altered(workspace, old(role), new(role)))
        mended = {name for name, was in before.items() if was.outcome != "right"} | (after.keys() - before.keys())
        repinned = {name for name, pin in earlier.pins.items() if renewed.get(name) not in (None, pin.definitions)}
        vouched = [metric for name in (mended | repinned) & after.keys() for metric in after[name].metrics]
        metrics = _judged(new(role).dictionary, metrics, vouched)
    answers = [_change(before.get(name), now) for name, now in after.items() if _differs(before.get(name), now)]
    regressions = sum(each.regression for each in answers) + sum(each.regression for each in metrics)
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


def _renewed(desk: Desk, cases: Sequence[Filed]) -> Iterator[tuple[str, str]]:
    """The cases that were confirmed under today's definitions, with the digest of those."""
    for filed in cases:
        if isinstance(case := filed.case, QuestionCase) and case.has_reference and case.definitions:
            with suppress(InputError):  # It is told as broken.
                if case.definitions == definitions_of(desk(case.role).dictionary, case):
                    yield filed.name, case.definitions


def _judged(dictionary: Dictionary, changes: list[MetricChange], vouched: list[str]) -> list[MetricChange]:
    """New values need a case that vouches for them, or for a changed metric that they are computed from or with."""
    moved = {each.metric for each in changes if each.moves_values}
    meant = moved & {name for metric in vouched for name in dictionary.related(metric)}
    unmeant = {name for name in moved if not meant & set(dictionary.related(name))}
    return [
        each.model_copy(update={"regression": each.metric in unmeant or each.change in ("broken", "unchecked")})
        for each in changes
    ]


def _differs(was: Attempt | None, now: Attempt) -> bool:
    compared = attrgetter("outcome", "attribution", "failure", "actual")
    return was is None or compared(was) != compared(now)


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
