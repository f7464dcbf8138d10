"""Attempts as scores. Right, wrong and refused are never merged: a refusal misleads nobody."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median_low, pstdev
from typing import Literal

from fupan.claims import Frozen
from fupan.evaluation.attempts import Attempt, Outcome

RANKS: dict[Outcome, int] = {"right": 2, "wrong": 0, "refused": 1}

Score = Literal["right", "wrong", "refused", "attribution", "completeness", "seconds", "tokens"]


class Spread(Frozen):
    """A score over the repeats."""

    mean: float
    low: float
    high: float
    deviation: float


class Drop(Frozen):
    score: Score
    before: float
    after: float


def score(attempts: Sequence[Attempt]) -> dict[Score, Spread]:
    """Each is a mean over the cases that have it."""
    repeats: dict[Score, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for each in attempts:
        values: dict[Score, float | None] = {outcome: float(each.outcome == outcome) for outcome in RANKS}
        values |= {"attribution": each.attribution, "completeness": each.completeness}
        values |= {"seconds": each.seconds, "tokens": each.tokens}
        for name, value in values.items():
            if value is not None:
                repeats[name][each.repeat].append(value)
    means = {name: list(map(fmean, runs.values())) for name, runs in repeats.items()}
    return {
        name: Spread(mean=fmean(each), low=min(each), high=max(each), deviation=pstdev(each))
        for name, each in means.items()
    }


def typical(attempts: Iterable[Attempt]) -> dict[str, Attempt]:
    """Each case's median attempt, and of two the worse."""
    found = {}
    for name, own in _by_case(attempts).items():
        rank = median_low(RANKS[each.outcome] for each in own)
        found[name] = next(each for each in own if RANKS[each.outcome] == rank)
    return found


def failures(attempts: Iterable[Attempt]) -> list[Attempt]:
    """The worst attempt of each case that was not always right, wrong ones first."""
    worst = (min(own, key=lambda each: RANKS[each.outcome]) for own in _by_case(attempts).values())
    return sorted((each for each in worst if each.failure), key=lambda each: RANKS[each.outcome])


def unsteady(attempts: Iterable[Attempt]) -> dict[str, dict[Outcome, int]]:
    counts = {name: Counter(each.outcome for each in own) for name, own in _by_case(attempts).items()}
    return {name: dict(count) for name, count in counts.items() if len(count) > 1}


def worsened(before: Iterable[Attempt], after: Iterable[Attempt]) -> list[Attempt]:
    """From right to anything else, or from refused to wrong."""
    was = typical(before)
    return [
        now for name, now in typical(after).items() if name in was and RANKS[now.outcome] < RANKS[was[name].outcome]
    ]


def find_drops(before: Sequence[Attempt], after: Sequence[Attempt], least: float) -> list[Drop]:
    """On the cases that both ran, so that a hard new case is no drop. What repeats vary by is none either."""
    shared = {each.case for each in before} & {each.case for each in after}
    was, now = (score([each for each in attempts if each.case in shared]) for attempts in (before, after))
    directions: dict[Score, int] = {"right": 1, "wrong": -1, "attribution": 1, "completeness": 1}
    return [
        Drop(score=name, before=old.mean, after=new.mean)
        for name, sign in directions.items()
        if (old := was.get(name)) and (new := now.get(name))
        if sign * (old.mean - new.mean) > max(least, old.high - old.low, new.high - new.low) + 1e-9
    ]


def _by_case(attempts: Iterable[Attempt]) -> dict[str, list[Attempt]]:
    found = defaultdict(list)
    for attempt in attempts:
        found[attempt.case].append(attempt)
    return found
