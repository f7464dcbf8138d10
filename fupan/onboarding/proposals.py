"""What people's queries use, as the metrics and joins of a draft."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from fupan.errors import InputError
from fupan.investigation.soundness import require_metric
from fupan.onboarding import names
from fupan.onboarding.drafting import Drafter
from fupan.onboarding.sketch import Sketch
from fupan.onboarding.usage import Usage, Use, spelled
from fupan.warehouse.door import Warehouse
from fupan.workspace import FILE

MOST_METRICS = 50
MOST_FILTERS = 8
_EMPTY_ALIASES = {"n", "c", "v", "x", "cnt", "count", "num", "total", "value", "val", "sum", "avg", "result", "metric"}


@dataclass(frozen=True)
class Definition:
    table: str
    sql: str
    where: str = ""

    def __str__(self) -> str:
        return f"{self.sql} from {self.table}" + (f" where {self.where}" if self.where else "")


def propose_joins(drafter: Drafter, usage: Usage) -> None:
    sketch = drafter.sketch
    for (one, other), count in usage.joins.most_common():
        ways = sorted([(one, other), (other, one)], key=lambda way: -drafter.profiles[way[0][0]].rows)
        if way := next((way for way in ways if drafter.link(*way[0], *way[1], 0.01)), None):
            sketch.note(("tables", way[0][0], "joins"), "join_used", target=way[1][0], count=count)
        else:
            sketch.warn(
                ("tables", one[0]),
                "refused_join",
                count=count,
                table=one[0],
                target=other[0],
                columns=", ".join(one[1]),
            )


def propose_metrics(drafter: Drafter, usage: Usage) -> list[str]:
    """The names of those that were added, the most used first."""
    sketch, place = drafter.sketch, ("metrics",)
    sketch.warn(place, "statements", read=usage.read, broken=usage.broken)
    if usage.foreign:
        listed = ", ".join(name for name, _ in usage.foreign.most_common(MOST_FILTERS))
        sketch.warn(place, "foreign", count=usage.foreign.total(), tables=listed)
    if common := usage.filters.most_common(MOST_FILTERS):
        sketch.note(place, "filters", filters="; ".join(f"{spelled(each, None)} ({count})" for each, count in common))
    ranked = sorted(_by_name(drafter, usage).items(), key=lambda entry: -entry[1].total())
    if rest := ranked[MOST_METRICS:]:
        sketch.warn(place, "more", count=len(rest))
    added = [_add(sketch, name, definitions) for name, definitions in ranked[:MOST_METRICS]]
    sketch.metrics = {name: sketch.metrics[name] for name in (*added, *sketch.metrics)}
    return added


def drop_unfit(warehouse: Warehouse, sketch: Sketch, proposed: Iterable[str]) -> None:
    for name in dict.fromkeys(proposed):
        try:
            require_metric(warehouse, name)
        except InputError as error:
            del sketch.metrics[name]
            sketch.warn(("metrics",), "left_out", name=name, reason=str(error).removeprefix(f"{FILE}: metric {name}: "))


def _add(sketch: Sketch, alias: str, definitions: Counter[Definition]) -> str:
    """A column or a table keeps its name, so a different metric under that name gets a number."""
    (best, count), *rivals = ranked = definitions.most_common()
    listed = [sketch.say("definition", sql=each, count=times) for each, times in ranked]
    name = next((name for name in sketch.metrics if name.casefold() == alias.casefold()), alias)
    if drafted := sketch.metrics.get(name):
        own = Definition(drafted.get("table", ""), drafted["sql"], drafted.get("where", ""))
        if _folded(own) != _folded(best):
            listed.insert(0, sketch.say("drafted", sql=own))
            name = names.unclaimed(set(map(str.casefold, sketch.metrics)), alias)
    entry = {"table": best.table, "sql": best.sql} | ({"where": best.where} if best.where else {})
    sketch.metrics.setdefault(name, entry)
    sketch.note(("metrics", name), "used", count=count)
    if rivals or len(listed) > 1:
        sketch.warn(("metrics", name), "conflict", name=alias, definitions="; ".join(listed))
    return name


def _by_name(drafter: Drafter, usage: Usage) -> dict[str, Counter[Definition]]:
    found: dict[str, Counter[Definition]] = defaultdict(Counter)
    spelling: dict[str, str] = {}
    unnamed: Counter[Definition] = Counter()
    for use, definition, count in _definitions(drafter, usage):
        if use.alias and use.alias.casefold() not in _EMPTY_ALIASES:
            found[spelling.setdefault(use.alias.casefold(), use.alias)][definition] += count
        else:
            unnamed[definition] += count
    drafted = {
        _folded(Definition(each.get("table", ""), each["sql"])): name for name, each in drafter.sketch.metrics.items()
    }
    for definition, count in unnamed.most_common():
        name = next((name for name, known in found.items() if definition in known), drafted.get(_folded(definition)))
        if name or count > 1:
            made = "_".join(names.words(f"{definition.sql} {definition.where}".replace("(", " ")))
            found[name or made[:40]][definition] += count
    return found


def _definitions(drafter: Drafter, usage: Usage) -> Iterator[tuple[Use, Definition, int]]:
    """A filter is part of a definition, unless it picks a slice: it is a one-off, or its column's value varies."""
    groups: dict[tuple[str, exp.Expr], Counter[Use]] = defaultdict(Counter)
    for use, count in usage.uses.items():
        groups[use.alias.casefold(), use.sql][use] = count
    for uses in groups.values():
        seen = Counter(each for use in uses.elements() for each in use.filters)
        ways = Counter(_subject(each) for each in seen)
        for use, count in uses.items():
            # Joined rows are those of the one table that reaches all the others.
            table = max(sorted(use.read), key=lambda name: len(drafter.reached(name) & use.read))
            kept = [
                exp.paren(each) if isinstance(each, exp.Or) else each
                for each in use.filters
                if 2 * seen[each] > uses.total()
                or (ways[_subject(each)] == 1 and (seen[each] > 1 or uses.total() < 3))
                or _is_status(each)
            ]
            where = " and ".join(sorted(spelled(each, table) for each in kept))
            yield use, Definition(table, spelled(use.sql, table), where), count


def _subject(condition: exp.Expr) -> frozenset[exp.Column]:
    return frozenset(condition.find_all(exp.Column))


def _is_status(condition: exp.Expr) -> bool:
    """Which orders count as revenue is what definitions differ on."""
    return any(names.STATUS(each.name) or names.FLAG(each.name) for each in _subject(condition))


def _folded(definition: Definition) -> Definition:
    sql = definition.sql.replace("FILTER(WHERE ", "filter (").replace("DISTINCT", "distinct")
    return Definition(definition.table, sql, definition.where)
