"""`fupan check`: does the dictionary fit the data, and how well does it describe it?"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import isclose, isnan
from typing import Literal

from sqlglot import exp

from fupan.claims import Frozen
from fupan.errors import InputError, Refusal, suggest
from fupan.inspection.chains import require_channels, resolve_chain
from fupan.inspection.monitors import take_aim
from fupan.investigation import soundness
from fupan.investigation.calendar import require_schedules
from fupan.investigation.loading import declared_through, find_extent
from fupan.investigation.occasions import find_occasions
from fupan.investigation.recipes import require_recipes
from fupan.notify.delivery import require_channel
from fupan.periods import WEEK, Period
from fupan.semantic.algebra import FORMULA_TOLERANCE, evaluate, names
from fupan.semantic.compiler import Selection, compile_metrics
from fupan.warehouse.door import Warehouse, open_warehouse
from fupan.workspace import Workspace

Severity = Literal["error", "failure", "suggestion"]
"""An error is bad input; a failure is data that breaks what the dictionary declares."""

_WANTED = {
    "description": "a description",
    "owner": "an owner",
    "unit": "a unit",
    "synonyms": "synonyms",
    "better": "`better`",
}


class Problem(Frozen):
    severity: Severity
    message: str


class Review(Frozen):
    score: int
    """The share of checks that pass, where a wrong definition or key weighs as much as five missing notes."""
    problems: list[Problem]

    @property
    def exit_status(self) -> int:
        return max(({"error": 2, "failure": 1}.get(problem.severity, 0) for problem in self.problems), default=0)


def check_workspace(workspace: Workspace) -> Review:
    with open_warehouse(workspace) as warehouse:
        outcomes = [_attempt(check) for check in _checks(warehouse)]
        notes = list(_suggestions(warehouse))
    # One wrong column is met through every metric that uses it, and told once.
    problems = list({problem.message: problem for problem in outcomes if problem}.values())
    earned = len(_WANTED) * outcomes.count(None) + sum(note is None for note in notes)
    score = 100 * earned // (len(_WANTED) * len(outcomes) + len(notes))
    told = [Problem(severity="suggestion", message=note) for note in dict.fromkeys(notes) if note]
    return Review(score=score, problems=sorted(problems, key=lambda problem: problem.severity) + told)


def _attempt(check: Callable[[], object]) -> Problem | None:
    try:
        check()
    except InputError as error:
        return Problem(severity="error", message=str(error))
    except Refusal as error:
        return Problem(severity="failure", message=str(error))
    return None


def _checks(warehouse: Warehouse) -> Iterator[Callable[[], object]]:
    settings = warehouse.workspace.settings
    yield partial(find_occasions, warehouse.workspace, [])
    yield from (partial(_check_table, warehouse, name) for name in settings.tables)
    yield from (partial(_check_metric, warehouse, name) for name in settings.metrics)
    yield from (partial(_check_campaign, warehouse, name) for name in settings.campaigns)
    yield from (partial(soundness.require_event, warehouse, name) for name in settings.events)
    yield from (partial(take_aim, warehouse, name) for name in settings.monitors)
    yield from (partial(resolve_chain, warehouse.dictionary, name) for name in settings.chains)
    yield from (partial(require_channel, warehouse.workspace, name) for name in settings.channels)
    yield partial(require_schedules, warehouse.workspace)
    yield from (partial(_check_role, warehouse.workspace, name) for name in settings.roles)
    yield from (partial(_check_channel_role, warehouse.workspace, name) for name in settings.channels if settings.roles)
    yield partial(require_recipes, warehouse)
    yield from (partial(soundness.require_owner, warehouse, name) for name in settings.owners)
    for block in ("monitors", "jobs", "chains", "owners"):
        for name, entry in getattr(settings, block).items():
            yield partial(require_channels, warehouse.workspace, (block, name, "notify"), entry.notify)


def _check_table(warehouse: Warehouse, name: str) -> None:
    soundness.require_table(warehouse, name)
    if warehouse.dictionary.tables[name].time:
        declared_through(warehouse, name)
    if warehouse.dictionary.tables[name].key:
        warehouse.require_unique(frozenset([name]))


def _check_role(workspace: Workspace, name: str) -> None:
    with open_warehouse(workspace.acting(name)) as warehouse:
        for table in warehouse.dictionary.tables:
            warehouse.run(warehouse.table(table).select(exp.Literal.number(1)).limit(0))


def _check_channel_role(workspace: Workspace, name: str) -> None:
    if (role := workspace.settings.channels[name].role) not in workspace.settings.roles:
        remedy = suggest(role or "", workspace.settings.roles)
        raise workspace.error(("channels", name), f"channel {name} needs a `role`, or it hears of no data. {remedy}")


def _check_campaign(warehouse: Warehouse, name: str) -> None:
    soundness.require_campaign(warehouse, name, soundness.campaign_measures(warehouse, name))


def _check_metric(warehouse: Warehouse, name: str) -> None:
    """A formula is tried on the last four weeks of data."""
    soundness.require_metric(warehouse, name)
    dictionary = warehouse.dictionary
    if not dictionary.metrics[name].formula or (formula := dictionary.formula(name)) is None:
        return
    measures = [dictionary.measure(each) for each in dict.fromkeys([name, *names(formula)])]
    timed = all(dictionary.tables[table].time for measure in measures for table in measure.tables)
    last = find_extent(warehouse, measures[0].tables[0]).last if timed else None
    spans = [Period(last.date() - 4 * WEEK, last.date()).span] if last else None
    parts = warehouse.compile(Selection([part for measure in measures for part in measure.parts.values()], spans))
    [row] = warehouse.run(compile_metrics(parts, measures, [])).rows
    given, own = float(evaluate(formula, row)), row[name]
    if isinstance(own, int | float) and not isnan(given) and not isclose(own, given, rel_tol=FORMULA_TOLERANCE):
        raise Refusal(
            f"{warehouse.workspace.position(('metrics', name, 'formula'))}: the formula of {name} does not hold: "
            f"it gives {given:,.6g}, and the metric is {own:,.6g}. Correct one of them."
        )


def _suggestions(warehouse: Warehouse) -> Iterator[str | None]:
    """One entry for each thing that a good dictionary has: None if it is there."""
    dictionary, meanings = warehouse.dictionary, defaultdict(list)
    for name in dictionary.metrics:
        for word in sorted(dictionary.words(name)):
            meanings[word].append(name)
    for name, metric in dictionary.metrics.items():
        place = warehouse.workspace.position(("metrics", name))
        missing = [wanted for key, wanted in _WANTED.items() if not getattr(metric, key)]
        yield from [f"{place}: metric {name} would be clearer with {', '.join(missing)}."] * len(missing)
        yield from [None] * (len(_WANTED) - len(missing))
    for word, meant in meanings.items():
        if len(meant) > 1:
            place = warehouse.workspace.position(("metrics", meant[-1], "synonyms"))
            yield f'{place}: "{word}" could mean {" or ".join(meant)}, so commands will ask which. Give it to one.'
