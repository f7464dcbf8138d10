"""A workspace as a data role sees it: without what it may not read, and without whatever is computed from that."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from sqlglot import exp

from fupan.errors import InputError, Refusal, suggest
from fupan.semantic.algebra import names
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import parse_expression, parse_query
from fupan.settings import Settings
from fupan.settings.dictionary import Metric, Table
from fupan.settings.roles import Role
from fupan.workspace import Workspace


def restricted(workspace: Workspace) -> Workspace:
    """This keeps a role's requests from asking for what the door would refuse. It is the door that enforces."""
    if workspace.caller.sees_all:
        return workspace
    if (role := workspace.caller.access) is None:
        raise Refusal(f"{workspace.caller.name} has no data role, and so may see no data. Ask an admin for one.")
    settings = workspace.settings
    # A brief's settings have no lines, and are restricted already.
    if workspace.caller.role in settings.roles and workspace.lines:
        _require_role(workspace, str(workspace.caller.role))
    tables = {
        name: _without(table, hidden_columns(role, name))
        for name, table in settings.tables.items()
        if not _is_hidden(role, name, settings)
    }
    # Losing a table loses the joins to it, and with them perhaps the dimension that limits another table's rows.
    while True:
        tables = {name: _joined_within(table, tables) for name, table in tables.items()}
        dictionary = Dictionary(replace(workspace, settings=settings.model_copy(update={"tables": tables})))
        unlimited = [name for name in tables if tables[name].time and not is_limited(dictionary, role, name)]
        if not unlimited:
            break
        tables = {name: table for name, table in tables.items() if name not in unlimited}
    tables = {name: _with_known_dimensions(dictionary, name, settings.tables[name].searched) for name in tables}

    whole = Dictionary(workspace)
    kept = {name for name in settings.metrics if _is_computable(whole, dictionary, role, name)}
    metrics = {name: _within(metric, kept) for name, metric in settings.metrics.items() if name in kept}
    events = {name: event for name, event in settings.events.items() if not event.scope}
    return replace(
        workspace, settings=settings.model_copy(update={"tables": tables, "metrics": metrics, "events": events})
    )


def hidden_columns(role: Role, table: str) -> set[str]:
    prefix = f"{table.casefold()}."
    return {entry.casefold().removeprefix(prefix) for entry in role.hide if entry.casefold().startswith(prefix)}


def is_limited(dictionary: Dictionary, role: Role, table: str) -> bool:
    """Whether the role's rows can be told in the table, or it is shared."""
    reachable = dictionary.reachable(table)
    return table in role.shared or all(len(reachable.get(name, ())) == 1 for name in role.rows)


def _require_role(workspace: Workspace, name: str) -> None:
    """A misspelt entry under `hide` would hide nothing."""
    role, tables = workspace.settings.roles[name], workspace.settings.tables
    dimensions = [dimension for table in tables.values() for dimension in (*table.dimensions, *table.attributes)]
    folded = {table.casefold() for table in tables}
    wrong = [("rows", each, dimensions) for each in role.rows if each not in dimensions]
    wrong += [("shared", each, list(tables)) for each in role.shared if each not in tables]
    wrong += [
        ("hide", each, list(tables))
        for each in role.hide
        if not any(each.casefold() == table or each.casefold().startswith(f"{table}.") for table in folded)
    ]
    for setting, entry, known in wrong:
        remedy = suggest(entry.partition(".")[0], known)
        raise workspace.error(("roles", name, setting), f'role {name} names "{entry}". {remedy}')


def _is_hidden(role: Role, name: str, settings: Settings, within: tuple[str, ...] = ()) -> bool:
    """A table that is made of others could show their hidden columns under any name."""
    table = settings.tables[name]
    if name.casefold() in map(str.casefold, role.hide) or _mentions([table.time], hidden_columns(role, name)):
        return True
    sql = None if table.source.connection else table.source.sql
    read = {each.name.casefold() for each in parse_query(sql).find_all(exp.Table)} if sql else set()
    return any(
        hidden_columns(role, other) or _is_hidden(role, other, settings, (*within, name))
        for other in settings.tables
        if other.casefold() in read and other not in (*within, name)
    )


def _without(table: Table, columns: set[str]) -> Table:
    if not columns:
        return table
    update = {
        "dimensions": {key: sql for key, sql in table.dimensions.items() if not _mentions([sql or key], columns)},
        "attributes": {key: sql for key, sql in table.attributes.items() if not _mentions([sql or key], columns)},
        "joins": {key: join for key, join in table.joins.items() if not _mentions(join.columns, columns)},
        "key": [] if _mentions(table.key, columns) else table.key,
        "ranges": {key: ends for key, ends in table.ranges.items() if not _mentions([key], columns)},
        "coordinates": {key: pair for key, pair in table.coordinates.items() if not _mentions(pair, columns)},
    }
    return table.model_copy(update=update)


def _joined_within(table: Table, tables: dict[str, Table]) -> Table:
    joins = {name: join for name, join in table.joins.items() if (to := tables.get(join.table or name)) and to.key}
    lost = {name.casefold() for name in table.joins.keys() - joins.keys()}
    update = {
        "joins": joins,
        "searched": [],  # It may name what is lost, and is put back at the end.
        "attributes": {key: sql for key, sql in table.attributes.items() if not _mentions([sql], lost)},
        "dimensions": {key: sql for key, sql in table.dimensions.items() if not _mentions([sql], lost)},
        "coordinates": {key: pair for key, pair in table.coordinates.items() if not _mentions(pair, lost)},
    }
    return table.model_copy(update=update)


def _with_known_dimensions(dictionary: Dictionary, name: str, searched: list[str]) -> Table:
    table, known = dictionary.tables[name], {each for other in dictionary.tables.values() for each in other.dimensions}
    update = {
        "searched": [each for each in searched if dictionary.reachable(name).get(each)],
        "hierarchy": [each for each in table.hierarchy if each in dictionary.reachable(name)],
        "coordinates": {key: pair for key, pair in table.coordinates.items() if key in known},
    }
    return table.model_copy(update=update)


def _is_computable(whole: Dictionary, seen: Dictionary, role: Role, name: str) -> bool:
    try:
        parts = whole.measure(name).parts.values()
    except InputError:
        return False
    for part in parts:
        if part.table not in seen.tables or not is_limited(seen, role, part.table):
            return False
        lost = {each.casefold() for each in whole.reachable(part.table) if not seen.reachable(part.table).get(each)}
        for column in (each for tree in (part.argument, part.condition) if tree for each in tree.find_all(exp.Column)):
            join = whole.tables[part.table].joins.get(column.table)
            owner = (join and join.table) or column.table or part.table
            if owner not in seen.tables or column.name.casefold() in lost | hidden_columns(role, owner):
                return False
    return True


def _within(metric: Metric, kept: Collection[str]) -> Metric:
    """A platform's figures cover rows that the role may not see."""
    holds = metric.formula and all(name in kept for name in names(parse_expression(metric.formula)))
    evidence = [name for name in metric.evidence if name in kept]
    return metric.model_copy(
        update={"formula": metric.formula if holds else None, "evidence": evidence, "reference": None}
    )


def _mentions(written: Iterable[str | None], hidden: set[str]) -> bool:
    """A setting is a column's name, however odd, or else SQL."""
    for sql in filter(None, written) if hidden else ():
        try:
            words = {each.name.casefold() for each in parse_expression(sql).find_all(exp.Identifier)}
        except InputError:
            words = set()
        if hidden & {sql.casefold(), *words}:
            return True
    return False
