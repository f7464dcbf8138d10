"""The data-quality specialist: freshness, checks of the rows, and changes of schema."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from sqlglot import exp

from fupan.errors import InputError, Refusal, ServiceError, suggest
from fupan.evidence import Assignment, Clue
from fupan.incidents import Signal
from fupan.inspection.freshness import Freshness
from fupan.inspection.grid import to_local
from fupan.inspection.schemas import Schema, note_schema
from fupan.investigation.loading import SECOND, find_extent
from fupan.investigation.soundness import require_table
from fupan.periods import WEEK
from fupan.semantic.parts import Part
from fupan.semantic.restriction import hidden_columns
from fupan.team.builtin.contents import Contents, column_readers, parts_of
from fupan.team.builtin.looking import Found, Look, Rows, assignment_of, looking
from fupan.warehouse.probes import duplicated_keys, require_computable
from fupan.workspace import Workspace


def check_tables(workspace: Workspace, assignment: Assignment) -> Iterator[Found]:
    with looking(workspace, assignment) as look:
        for clue in assignment.clues:
            for evidence, rows in _check(look, clue) if clue.kind == "table" else ():
                yield evidence.model_copy(update={"upstream": evidence.upstream or look.lineage.upstream(clue)}), rows


def freshness(workspace: Workspace, parameters: dict[str, Any]) -> Rows:
    with _looking_at(workspace, parameters) as (look, table):
        return _loading(look, table, look.holes(look.freshness(table)))


def checks(workspace: Workspace, parameters: dict[str, Any]) -> Rows:
    with _looking_at(workspace, parameters) as (look, table):
        return Contents(look, table, look.freshness(table)).rows()


def schema_changes(workspace: Workspace, parameters: dict[str, Any]) -> Rows:
    now = datetime.now(UTC)
    with _looking_at(workspace, parameters | {"start": now - SECOND, "end": now}) as (look, table):
        schemas = _schemas(look, table)
        present = [{"column": name, "type": kind, "was": kind} for name, kind in schemas[-1].columns.items()]
        changes = [
            row | {"seen": after.first_seen.isoformat()}
            for before, after in pairwise(schemas)
            for row in _changes(before, after)
        ]
        return changes[::-1] + present


@contextmanager
def _looking_at(workspace: Workspace, parameters: dict[str, Any]) -> Iterator[tuple[Look, str]]:
    with looking(workspace, assignment_of("table", parameters)) as look:
        if (table := parameters["table"]) not in (known := look.warehouse.dictionary.tables):
            raise InputError(f'table "{table}" is not defined in fupan.yaml. {suggest(table, known)}')
        yield look, table


def _check(look: Look, table: Clue) -> Iterator[Found]:
    say, name = look.voice.say, table.name
    try:
        schema = list(_schema(look, table))
        yield from schema
        if not look.warehouse.dictionary.tables[name].time:
            yield from _keys(look, table)
        elif not any(evidence.state == "fault" and evidence.affects is None for evidence, _ in schema):
            yield from _freshness(look, table, fresh := look.freshness(name))
            misfits = (evidence.affects or [] for evidence, _ in schema if evidence.operation == "definitions")
            yield from _contents(look, table, fresh, next(misfits, []))
    except InputError as error:
        said, step = (
            say("diagnosis_table.unreadable", table=name, reason=error),
            say("diagnosis_remedy.unreadable", table=name),
        )
        yield look.evidence(table, "freshness", "fault", "unreadable", said, next_step=step), []
    except (Refusal, ServiceError) as error:
        # A query that waits on a lock until its time is up says nothing yet of the table.
        said = say("diagnosis_table.unreadable", table=name, reason=error)
        yield look.evidence(table, "freshness", "unknown", "unreadable", said), []


def _contents(look: Look, table: Clue, fresh: Freshness, broken: list[Clue]) -> Iterator[Found]:
    try:
        yield from Contents(look, table.name, fresh, broken).check()
    except (InputError, Refusal, ServiceError) as error:
        said = look.voice.say("diagnosis_table.unchecked", table=table.name, reason=error)
        yield look.evidence(table, "checks", "unknown", "unchecked", said), []


def _freshness(look: Look, table: Clue, fresh: Freshness) -> Iterator[Found]:
    voice, holes = look.voice, look.holes(fresh)
    rows = _loading(look, table.name, holes)
    for hole in holes[:3]:
        kind = "gap" if hole.over_at else "late"
        words = {"table": table.name, "time": voice.moment(hole.start), "stretch": voice.between(hole.start, hole.end)}
        said, step = (voice.say(f"{section}.{kind}", **words) for section in ("diagnosis_table", "diagnosis_remedy"))
        if not hole.over_at and hole.start < look.assignment.start - WEEK:
            at = f"{to_local(hole.start, look.round.settings.zone):%Y-%m-%dT%H}:00"
            said = voice.say("diagnosis_table.ended", **words, at=at)
        more = {"at": hole.start, "until": hole.over_at, "direction": -1, "next_step": step}
        yield (
            look.evidence(table, "freshness", "fault", kind, said, affects=look.lineage.downstream(table), **more),
            rows,
        )
    if not holes:
        through = min(fresh.progress.through, look.assignment.end)
        said = voice.say("diagnosis_table.fresh", table=table.name, time=voice.moment(through))
        yield look.evidence(table, "freshness", "healthy", "fresh", said), rows
    elif not _has_a_feeder(look, table):
        # Any job may be the one. They are looked at, but no fault of theirs is blamed.
        jobs = [each for each in look.lineage.known if each.kind == "job"]
        key = "unlinked" if look.warehouse.workspace.caller.sees_all else "closed"
        said = voice.say(f"diagnosis_table.{key}", table=table.name)
        yield look.evidence(table, "freshness", "unknown", "unlinked", said, upstream=jobs), []


def _has_a_feeder(look: Look, table: Clue) -> bool:
    fed = {key for service in look.round.settings.services.values() for key in service.feeds}
    chained = any(each.kind != "connection" for each in look.lineage.upstream(table))
    return chained or not fed.isdisjoint([table.name, f"table:{table.name}"])


def _loading(look: Look, table: str, holes: list[Signal]) -> Rows:
    zone = look.round.settings.zone
    last = find_extent(look.warehouse, table, to_local(look.round.at, zone)).last
    missing = [
        {"missing_from": hole.start.astimezone(zone).isoformat(), "missing_to": hole.end.astimezone(zone).isoformat()}
        for hole in holes
    ]
    return [{"table": table, "last_row": last and last.isoformat(), **each} for each in missing or [{}]]


def _keys(look: Look, table: Clue) -> Iterator[Found]:
    """Of a lookup table."""
    rows = duplicated_keys(look.warehouse, table.name).rows if look.warehouse.dictionary.tables[table.name].key else []
    said = look.voice.say("diagnosis_table.keys" if rows else "diagnosis_table.lookup", table=table.name)
    step = look.voice.say("diagnosis_remedy.duplicates", table=table.name) if rows else None
    state, kind = ("fault", "duplicates") if rows else ("healthy", "sound")
    yield look.evidence(table, "checks", state, kind, said, next_step=step), list(rows)


def _schemas(look: Look, table: str) -> list[Schema]:
    hidden = hidden_columns(role, table) if (role := look.warehouse.workspace.caller.access) else set()
    return [
        each.model_copy(update={"columns": {k: v for k, v in each.columns.items() if k.casefold() not in hidden}})
        for each in note_schema(look.warehouse, table, min(look.round.at, datetime.now(UTC)))
    ]


def _changes(before: Schema, after: Schema) -> Rows:
    return [
        {"column": name, "type": after.columns.get(name), "was": before.columns.get(name)}
        for name in before.columns | after.columns
        if before.columns.get(name) != after.columns.get(name)
    ]


def _schema(look: Look, table: Clue) -> Iterator[Found]:
    """A change is a fault if the dictionary no longer fits the table. That shows even with no earlier schema."""
    voice, name, schemas = look.voice, table.name, _schemas(look, table.name)
    # The change came at some time between these two sightings.
    recent = (
        len(schemas) > 1 and schemas[-2].last_seen <= look.round.at and schemas[-1].first_seen >= look.assignment.start
    )
    rows = _changes(*schemas[-2:]) if len(schemas) > 1 else []
    listed = voice.listed(
        (
            voice.say(
                f"diagnosis_table.{'retyped' if row['type'] and row['was'] else 'added' if row['type'] else 'removed'}",
                **row,
            )
            for row in rows
        ),
        6,
    )
    changed = [voice.say("diagnosis_table.changed", table=name, changes=listed)] * bool(rows)
    at, step = schemas[-1].first_seen if recent else None, voice.say("diagnosis_remedy.schema", table=name)
    if misfit := _misfit(look, table):
        reason, affects = misfit
        said = voice.say("diagnosis_table.misfit", table=name, reason=reason)
        said = voice.phrase("value.between_sentences").join([*changed, said])
        rows = rows or [{"column": column, "type": kind} for column, kind in schemas[-1].columns.items()]
        yield look.evidence(table, "definitions", "fault", "schema", said, at=at, affects=affects, next_step=step), rows
    elif recent and rows:
        readers = column_readers(look, name, look.lineage.metrics_of(table))
        affects = [each for row in rows if row["was"] for each in readers.get(row["column"].casefold(), [])]
        more = {"affects": list(dict.fromkeys(affects)), "next_step": step} if affects else {}
        yield look.evidence(table, "schema", "fault" if affects else "fact", "schema", changed[0], at=at, **more), rows


def _misfit(look: Look, table: Clue) -> tuple[str, list[Clue] | None] | None:
    """The first reason, with the metrics that cannot be computed. None of them can if the table itself is broken."""
    try:
        require_table(look.warehouse, table.name)
    except InputError as error:
        return str(error), None
    reasons: dict[Hashable, str | None] = {}
    broken: dict[Clue, str] = {}
    for metric in look.lineage.metrics_of(table):
        for part in parts_of(look, metric, table.name):
            if (shape := _shape(part)) not in reasons:
                reasons[shape] = _unfit(look, metric, part)
            if reason := reasons[shape]:
                broken.setdefault(metric, reason)
    return (next(iter(broken.values())), list(broken)) if broken else None


def _shape(part: Part) -> Hashable:
    """Parts that differ only in their constants fit a table alike, and a large dictionary has many such."""
    nodes = (node for tree in (part.argument, part.condition) if tree for node in tree.walk())
    return part.kind, *(
        node.is_string if isinstance(node, exp.Literal) else (node.key, node.text("this")) for node in nodes
    )


def _unfit(look: Look, metric: Clue, part: Part) -> str | None:
    try:
        require_computable(
            look.warehouse, replace(look.lineage.dictionary.measure(metric.name), parts={part.name: part})
        )
    except InputError as error:
        return str(error)
    return None
