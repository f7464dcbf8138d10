"""Judging a job by its runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations, pairwise, takewhile
from statistics import median

from fupan.inspection.job_records import KnownJob, Run
from fupan.jobs import Fault, JobHealth, Risk
from fupan.periods import parse_duration
from fupan.settings.jobs import Job

HISTORY = 20
"""The finished runs that a job is judged by."""
FEWEST_FOR_USUAL = 4
LEAST_EXCESS_SECONDS = 60
LEAST_STUCK_SECONDS = 15 * 60
STUCK_WITHOUT_HISTORY_SECONDS = 6 * 3600
FEWEST_FOR_CREEP = 8
CREEP_GROWTH = 1.3
CREEP_RISING_PAIRS = 0.8
FLAKY_SPELLS = 3
# Prefect's scheduler looks at a changed deployment within a minute or so.
SCHEDULER_GRACE = timedelta(minutes=5)


@dataclass(frozen=True)
class Finding:
    fault: Fault
    run: Run
    since: datetime
    seconds: float
    usual_seconds: float | None
    streak: int = 0


def find_fault(runs: Sequence[Run], limits: Job, at: datetime) -> Finding | None:
    """The gravest fault as of `at`. The runs may have started or ended since."""
    finished = _finished(runs, at)
    good = [run for run in finished if run.outcome == "succeeded"]
    unfinished = [run for run in runs if not run.ended or run.ended > at]
    return (
        _failed(finished, good)
        or _stuck(unfinished, good, limits, at)
        or _late(unfinished, limits, at)
        or _slow(good, limits)
    )


def foresee(job: KnownJob, entries: list[str], runs: Sequence[Run], has_next_run: bool, at: datetime) -> JobHealth:
    """The job with its coming risks, and no fault."""
    finished = _finished(runs, at)
    lengths = [run.seconds for run in finished if run.outcome == "succeeded"]
    troubled = [run.outcome == "failed" or run.attempts > 1 for run in finished]
    # One outage is one spell, however many runs it cost. Each retry that worked is a spell of its own.
    spells = sum(a.outcome == "failed" != b.outcome for a, b in pairwise(finished)) + sum(
        run.attempts > 1 and run.outcome == "succeeded" for run in finished
    )
    creep = _creep(lengths)
    settled = not job.changed or job.changed < at - SCHEDULER_GRACE
    risks: dict[Risk, object] = {
        "creeping": creep,
        "flaky": spells + (bool(finished) and finished[-1].outcome == "failed") >= FLAKY_SPELLS,
        "paused": job.schedule == "paused",
        "unscheduled": job.schedule == "active" and settled and not has_next_run,
    }
    return JobHealth(
        job=job.name,
        entries=entries,
        usual_seconds=_usual(lengths),
        risks=[risk for risk, present in risks.items() if present],
        runs=len(finished),
        troubled_runs=sum(troubled),
        creep=creep,
    )


def _finished(runs: Sequence[Run], at: datetime) -> list[Run]:
    """Oldest first. A person who cancels a run neither breaks nor mends the job."""
    ended = [(run.ended, run) for run in runs if run.ended and run.ended <= at and run.outcome != "cancelled"]
    return [run for _, run in sorted(ended, key=lambda pair: pair[0])][-HISTORY:]


def _failed(finished: list[Run], good: list[Run]) -> Finding | None:
    if not (streak := list(takewhile(lambda run: run.outcome == "failed", reversed(finished)))):
        return None
    latest, first = streak[0], streak[-1]
    usual = _usual([run.seconds for run in good])
    return Finding("failed", latest, first.ended or first.due, latest.seconds, usual, len(streak))


def _stuck(unfinished: list[Run], good: list[Run], limits: Job, at: datetime) -> Finding | None:
    if not (running := [(run.started, run) for run in unfinished if run.started and run.started <= at]):
        return None
    lengths = [run.seconds for run in good]
    if limits.stuck_after:
        limit = _seconds(limits.stuck_after)
    elif len(lengths) >= FEWEST_FOR_USUAL:
        limit = max(1.5 * _slow_limit(lengths, limits), LEAST_STUCK_SECONDS)
    else:
        limit = max([STUCK_WITHOUT_HISTORY_SECONDS, *(3 * length for length in lengths)])
    started, run = min(running, key=lambda pair: pair[0])
    if (seconds := (at - started).total_seconds()) <= limit:
        return None
    return Finding("stuck", run, started + timedelta(seconds=limit), seconds, _usual(lengths))


def _late(unfinished: list[Run], limits: Job, at: datetime) -> Finding | None:
    waiting = [run for run in unfinished if not run.started or run.started > at]
    run = min(waiting, key=lambda run: run.due, default=None)
    if not run or (seconds := (at - run.due).total_seconds()) <= _seconds(limits.late_after):
        return None
    return Finding("late", run, run.due, seconds, None)


def _slow(good: list[Run], limits: Job) -> Finding | None:
    """Slow runs are kept out of their own baseline, until they are half of the history and so the new normal."""
    lengths = [run.seconds for run in good]
    for streak in range(len(good) if limits.slow_after else min(len(good) - FEWEST_FOR_USUAL, HISTORY // 2), 0, -1):
        before = lengths[:-streak]
        if min(lengths[-streak:]) > _slow_limit(before, limits):
            first = good[-streak]
            return Finding("slow", good[-1], first.ended or first.due, lengths[-1], _usual(before), streak)
    return None


def _slow_limit(lengths: list[float], limits: Job) -> float:
    if limits.slow_after:
        return _seconds(limits.slow_after)
    usual = median(lengths)
    spread = 1.4826 * median(abs(length - usual) for length in lengths)
    # One long run was an accident. Two are a habit, such as a full load on Sundays.
    habit = sorted(lengths)[-2]
    return max(limits.slow_factor * usual, usual + 5 * spread, 1.25 * habit, usual + LEAST_EXCESS_SECONDS)


def _creep(lengths: list[float]) -> tuple[float, float] | None:
    if len(lengths) < FEWEST_FOR_CREEP:
        return None
    third = (len(lengths) + 1) // 3
    early, late = median(lengths[:third]), median(lengths[-third:])
    rising = [a < b for a, b in combinations(lengths, 2)]
    grew = late > max(CREEP_GROWTH * early, early + LEAST_EXCESS_SECONDS)
    return (early, late) if grew and sum(rising) >= CREEP_RISING_PAIRS * len(rising) else None


def _usual(lengths: list[float]) -> float | None:
    return median(lengths) if len(lengths) >= FEWEST_FOR_USUAL else None


def _seconds(duration: str) -> float:
    return parse_duration(duration).total_seconds()
