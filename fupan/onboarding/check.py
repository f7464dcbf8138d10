"""`fupan check`: does the dictionary fit the data, and how well does it describe it?"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError
from sqlglot import exp

from fupan.claims import Frozen
from fupan.errors import FupanError, InputError, Refusal, suggest
from fupan.inspection.chains import require_channels, resolve_chain
from fupan.inspection.monitors import require_learnable, take_aim
from fupan.investigation import soundness
from fupan.investigation.calendar import require_schedules
from fupan.investigation.loading import declared_through
from fupan.investigation.occasions import find_occasions
from fupan.investigation.recipes import require_recipes
from fupan.notify.delivery import require_channel
from fupan.onboarding.formulas import Formulas
from fupan.onboarding.phrases import say
from fupan.onboarding.profile import profile_table
from fupan.onboarding.relations import find_key
from fupan.onboarding.scoring import Suggestion, conflicts, gaps, score_parts, total
from fupan.semantic.dictionary import Measure
from fupan.settings.questions import Example
from fupan.warehouse.door import Warehouse, open_warehouse
from fupan.warehouse.guard import guarded
from fupan.warehouse.probes import are_computable, require_computable
from fupan.workspace import Workspace

Severity = Literal["error", "failure", "note", "suggestion"]
"""An error is bad input; a failure is data that breaks what the dictionary declares; a note comes from `init`."""

MOST_BOUND = 100
REJECTED = "rejected-suggestions.json"
EDITING = "check.lock"
"""Held by whoever writes fupan.yaml."""


class Problem(Frozen):
    severity: Severity
    message: str
    id: str | None = None
    value: Any = None
    """What accepting a suggestion writes."""
    acceptable: bool = False


class Review(Frozen):
    score: int
    parts: dict[str, float]
    problems: list[Problem]

    @property
    def exit_status(self) -> int:
        return max(({"error": 2, "failure": 1}.get(problem.severity, 0) for problem in self.problems), default=0)


def check_workspace(workspace: Workspace, *more: Callable[[Workspace], object]) -> Review:
    """`more` are checks of what lies above this layer."""
    with open_warehouse(workspace) as warehouse:
        return review(warehouse, find_suggestions(warehouse), more=[partial(check, workspace) for check in more])


def review(
    warehouse: Warehouse,
    suggestions: Iterable[Suggestion],
    proven: Collection[str] = (),
    more: Iterable[Callable[[], object]] = (),
) -> Review:
    """`proven` holds the tables whose keys have just been tested."""
    dictionary, workspace = warehouse.dictionary, warehouse.workspace
    tables = {name: _attempt(partial(_check_table, warehouse, name, name in proven)) for name in dictionary.tables}
    outcomes = [*tables.values(), *_check_metrics(warehouse, tables), *map(_attempt, [*_checks(warehouse), *more])]
    # One wrong column is met through every metric that uses it, and told once.
    problems = list({problem.message: problem for problem in outcomes if problem}.values())
    verified = [name for name, problem in tables.items() if dictionary.tables[name].key and not problem]
    parts = score_parts(dictionary, [problem is None for problem in outcomes], verified)
    rejected = set(rejected_ids(workspace))
    told = [
        Problem(
            severity="suggestion",
            message=f"{workspace.position(each.place)}: {each.message}",
            id=each.id,
            value=each.value,
            acceptable=bool(each.value or each.word),
        )
        for each in suggestions
        if each.id not in rejected
    ]
    problems.sort(key=lambda problem: problem.severity)
    return Review(score=total(parts, broken=bool(problems)), parts=parts, problems=problems + told)


def find_suggestions(warehouse: Warehouse) -> list[Suggestion]:
    dictionary, rejected = warehouse.dictionary, rejected_ids(warehouse.workspace)
    keyless = [name for name, table in dictionary.tables.items() if not table.key]
    keys = [_suggest_key(warehouse, name) for name in keyless if f"tables.{name}.key" not in rejected]
    return [*conflicts(dictionary), *keys, *gaps(dictionary)]


def rejected_ids(workspace: Workspace) -> list[str]:
    file = workspace.state / REJECTED
    try:
        return TypeAdapter(list[str]).validate_json(file.read_bytes()) if file.exists() else []
    except ValidationError:
        raise InputError(f"{file} is not a list of ids. Delete it to see every suggestion again.") from None


def _suggest_key(warehouse: Warehouse, name: str) -> Suggestion:
    place, table = ("tables", name, "key"), warehouse.dictionary.tables[name]
    language = warehouse.workspace.settings.language
    # A table that cannot be read has its own error, and a warehouse's may be too large to search unasked.
    with suppress(FupanError):
        if not table.source.connection:
            profile = profile_table(warehouse, name)
            time = profile.find(table.time or "")
            if key := find_key(warehouse, profile, [time.name] if time else []):
                return Suggestion(place, say(language, "check.key_found", name=name), list(key))
    return Suggestion(place, say(language, "check.key", name=name))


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
    yield from (partial(_check_campaign, warehouse, name) for name in settings.campaigns)
    yield from (partial(soundness.require_event, warehouse, name) for name in settings.events)
    yield from (partial(_check_monitor, warehouse, name) for name in settings.monitors)
    yield from (partial(resolve_chain, warehouse.dictionary, name) for name in settings.chains)
    yield from (partial(require_channel, warehouse.workspace, name) for name in settings.channels)
    yield partial(require_schedules, warehouse.dictionary)
    yield from (partial(_check_role, warehouse.workspace, name) for name in settings.roles)
    yield from (partial(_check_channel_role, warehouse.workspace, name) for name in settings.channels if settings.roles)
    yield partial(require_recipes, warehouse)
    yield from (partial(_check_example, warehouse, example) for example in settings.ask.examples)
    if notified := settings.evaluation.notify:
        yield partial(require_channels, warehouse.workspace, ("evaluation", "notify"), notified)
    yield from (partial(soundness.require_owner, warehouse, name) for name in settings.owners)
    for block in ("monitors", "jobs", "chains", "owners"):
        for name, entry in getattr(settings, block).items():
            yield partial(require_channels, warehouse.workspace, (block, name, "notify"), entry.notify)


def _check_table(warehouse: Warehouse, name: str, proven: bool) -> None:
    soundness.require_table(warehouse, name)
    if warehouse.dictionary.tables[name].time:
        declared_through(warehouse, name)
    if warehouse.dictionary.tables[name].key and not proven:
        warehouse.require_unique(frozenset([name]))


def _check_monitor(warehouse: Warehouse, name: str) -> None:
    aim, dictionary = take_aim(warehouse, name), warehouse.dictionary
    with dictionary.blaming(("monitors", name), f"monitor {name}"):
        require_learnable(aim, [dictionary.tables[table].grain for table in aim.measure.tables])


def _check_role(workspace: Workspace, name: str) -> None:
    with open_warehouse(workspace.acting(name)) as warehouse:
        for table in warehouse.dictionary.tables:
            warehouse.run(warehouse.table(table).select(exp.Literal.number(1)).limit(0))


def _check_channel_role(workspace: Workspace, name: str) -> None:
    if (role := workspace.settings.channels[name].role) not in workspace.settings.roles:
        remedy = suggest(role or "", workspace.settings.roles)
        raise workspace.error(("channels", name), f"channel {name} needs a `role`, or it hears of no data. {remedy}")


def _check_example(warehouse: Warehouse, example: Example) -> None:
    try:
        guarded(warehouse, example.sql)
    except (InputError, Refusal) as error:
        raise warehouse.workspace.error(("ask", "examples"), f'example "{example.question}": {error}') from None


def _check_campaign(warehouse: Warehouse, name: str) -> None:
    soundness.require_campaign(warehouse, name, soundness.campaign_measures(warehouse, name))


def _check_metrics(warehouse: Warehouse, tables: Mapping[str, Problem | None]) -> list[Problem | None]:
    """Each table has been checked once, and is not opened again for each of its metrics."""

    def check(name: str) -> None:
        for table in warehouse.dictionary.measure(name).tables:
            if (problem := tables[table]) and problem.severity == "error":
                raise InputError(problem.message)
        soundness.require_definition(warehouse, name)
        if name not in computable:
            require_computable(warehouse, warehouse.dictionary.measure(name))

    metrics, computable = warehouse.dictionary.metrics, set(_computable(warehouse, tables))
    found = {name: _attempt(partial(check, name)) for name in metrics}
    formulas = Formulas(warehouse, [name for name in metrics if metrics[name].formula and not found[name]])
    return [found[name] or _attempt(partial(formulas.require, name)) for name in metrics]


def _computable(warehouse: Warehouse, tables: Mapping[str, Problem | None]) -> Iterator[str]:
    """Binding takes longer the wider the table is, so metrics are bound many at a time."""
    by_table: dict[str, list[Measure]] = defaultdict(list)
    for name in warehouse.dictionary.metrics:
        with suppress(InputError):
            if len((measure := warehouse.dictionary.measure(name)).tables) == 1 and not tables[measure.tables[0]]:
                by_table[measure.tables[0]].append(measure)
    for table, measures in by_table.items():
        for start in range(0, len(measures), MOST_BOUND):
            if are_computable(warehouse, table, batch := measures[start : start + MOST_BOUND]):
                yield from (measure.name for measure in batch)
