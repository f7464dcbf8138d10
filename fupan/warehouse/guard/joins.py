"""No cartesian or undeclared join."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import permutations

from sqlglot import exp
from sqlglot.optimizer.scope import find_all_in_scope

from fupan.warehouse.guard.kinship import Kinship
from fupan.warehouse.guard.lineage import Lineage, Origin, conjuncts, gathers, is_merged, plain, sources, spelled
from fupan.warehouse.guard.unsafe import Unsafe

MOST_LISTED = 8

Link = frozenset[str]


@dataclass(frozen=True)
class Match:
    """An equality, seen from the source that one of its sides reads. `other` is None for a fixed value."""

    alias: str
    value: exp.Expr
    other: str | None
    against: exp.Expr


def require_declared(lineage: Lineage) -> frozenset[str]:
    """Returns the tables whose keys the joins rely on. The door checks that those are unique."""
    rule = _Rule(lineage)
    for select in lineage.query.find_all(exp.Select):
        rule.require_connected(select)
        rule.require_correlated(select)
    return frozenset(rule.keyed)


class _Rule:
    def __init__(self, lineage: Lineage) -> None:
        self.lineage, self.keyed = lineage, set[str]()
        self.kinship = Kinship(lineage.warehouse, lineage.tables)
        self._unique: dict[int, bool] = {}

    def require_connected(self, select: exp.Select) -> None:
        joins = select.args.get("joins") or []
        if len(within := sources(select)) < 2:
            return
        if len(within) != len(joins) + 1:
            raise Unsafe("joins within joins cannot be checked. Write each JOIN with its ON, one after another.")
        if odd := next((join.method for join in joins if join.method in ("ASOF", "POSITIONAL")), None):
            raise Unsafe(f"a {odd} JOIN is not a declared join. {self._remedy()}")
        groups = {alias: {alias} for alias in within}

        def unite(link: Link) -> None:
            united = set[str]().union(*(groups[alias] for alias in link))
            groups.update(dict.fromkeys(united, united))

        everywhere = _inner_conditions(select)
        for link in self._links(within, everywhere):
            unite(link)
        binding = dict.fromkeys(within, everywhere)
        for alias, join in zip(list(within)[1:], joins, strict=True):
            if _is_outer(join):
                # Its ON drops no row of the tables before it, so it cannot tie two of those together.
                own = [*everywhere, *conjuncts(join.args.get("on"))]
                unite(min((link for link in self._links(within, own) if alias in link), key=sorted, default=Link()))
                binding[alias] = own if join.side == "LEFT" else everywhere
            spread = {column.table for column in join.this.find_all(exp.Column)} & within.keys() - {alias}
            if self.lineage.body(join.this) is None and spread:  # unnest() of a row's own list.
                unite(Link({alias, min(spread)}))
        if all(len(group) == len(within) for group in groups.values()):
            return
        single = {alias for alias in within if self._is_single(within, alias, binding[alias])}
        apart = list(dict.fromkeys(min(groups[alias] - single) for alias in within if alias not in single))
        if len(apart) > 1:
            one, other = (self.lineage.table(within[alias]) or alias for alias in apart[:2])
            raise Unsafe(
                f"{one} and {other} are not joined by a declared join, so rows could multiply. {self._remedy()}"
            )

    def require_correlated(self, select: exp.Select) -> None:
        """A subquery that runs for each outer row is a join too, though it cannot multiply rows."""
        within, conditions = sources(select), _inner_conditions(select)
        columns = find_all_in_scope(select, exp.Column)
        outer = next((each for each in columns if each.table and each.table not in within), None)
        if outer is None or all(map(self._has_one_row, within.values())):
            return
        if self._has_one_row(self.lineage.source(outer)) or self._ties(within, conditions):
            return
        raise Unsafe(
            f"a subquery uses {outer.table}.{outer.name} of the query around it, and no equality of related columns "
            f"ties the two, so every row would meet every row. {self._remedy()}"
        )

    def _ties(self, within: Mapping[str, exp.Expr], conditions: list[exp.Expr]) -> bool:
        return any(match.other is None and self._is_akin(match) for match in _matches(within, conditions)) or any(
            all(self._ties(within, conjuncts(side)) for side in each.flatten())
            for each in conditions
            if isinstance(each, exp.Or)
        )

    def _links(self, within: Mapping[str, exp.Expr], conditions: list[exp.Expr]) -> set[Link]:
        """The pairs of sources that the conditions join. An OR joins what each of its sides joins."""
        matches = list(_matches(within, conditions))
        found = {
            Link((alias, other))
            for alias, other in {(match.alias, match.other) for match in matches}
            if other and self._leads_to(within[alias], other, [match for match in matches if match.alias == alias])
        }
        equalities = [each for each in conditions if not isinstance(each, exp.Or)]
        for either in (each for each in conditions if isinstance(each, exp.Or)):
            found |= set.intersection(*(self._links(within, equalities + conjuncts(s)) for s in either.flatten()))
        return found

    def _leads_to(self, source: exp.Expr, other: str, matches: list[Match]) -> bool:
        """Whether `other` reaches the source by a declared join, or finds at most one row of it by related columns."""
        between = [match for match in matches if match.other == other]
        copies = [(self.lineage.copied(match.value), self.lineage.copied(match.against)) for match in between]
        for table in sorted({origin.table for own, _ in copies for origin in own if origin}):
            if self._is_declared(table, copies):
                self.keyed.add(table)
                return True
        if not (akin := [match for match in between if self._is_akin(match)]):
            return False
        if not self._reads_tables(source):  # A calendar, or a list of values.
            values = (match.value.this if isinstance(match.value, exp.Cast) else match.value for match in akin)
            return any(isinstance(value, exp.Column) for value in values)
        # The rest of the key may be fixed, or be matched by a third table.
        rest = [match for match in matches if match.other is None or self._is_akin(match)]
        return self._is_unique(source, [match.value for match in rest], [match.value for match in akin])

    def _is_declared(self, table: str, copies: list[tuple[frozenset[Origin | None], frozenset[Origin | None]]]) -> bool:
        key, references = self.kinship.key(table), self.kinship.references(table)
        # The branches of a UNION may each have a join of their own.
        return bool(references) and all(
            any(own == {part} and other and other <= {each[n] for each in references} for own, other in copies)
            for n, part in enumerate(key)
        )

    def _is_akin(self, match: Match) -> bool:
        own, other = self.lineage.ingredients(match.value), self.lineage.ingredients(match.against)
        made_up = not (own and other) and match.against.find(exp.Column) is not None
        return made_up or self.kinship.are_akin(own, other)

    def _is_unique(self, source: exp.Expr, fixed: list[exp.Expr], through: list[exp.Expr] | None = None) -> bool:
        """Whether at most one of the source's rows has given values of `fixed`."""
        if table := self.lineage.table(source):
            key = {part.sql for part in self.kinship.key(table)}
            used = through is None or key & set(map(spelled, through))
            if found := bool(key and used and key <= set(map(spelled, fixed))):
                self.keyed.add(table)
            return found
        select = self.lineage.body(source)
        columns = [column for column in map(plain, fixed) if isinstance(column, exp.Column)]
        if isinstance(select, exp.Union) and select.args.get("distinct"):
            return {column.name for column in columns} >= set(self.lineage.columns(source))
        if not isinstance(select, exp.Select):
            return select is not None and _is_limited(select)
        return self._has_one_for(select, [each for column in columns for each in self.lineage.definitions(column)])

    def _has_one_for(self, select: exp.Select, values: list[exp.Expr]) -> bool:
        if _is_limited(select):
            return True
        if any(True for value in select.selects for _ in find_all_in_scope(value, exp.Explode, exp.Unnest)):
            return False
        within, conditions = sources(select), _inner_conditions(select)
        values = [*values, *(match.value for match in _matches(within, conditions) if match.other is None)]

        def are_given(keys: list[exp.Expr]) -> bool:
            return all(key.unalias() in values or isinstance(key.unalias(), exp.Literal) for key in keys)

        if (distinct := select.args.get("distinct")) and are_given(
            on.expressions if (on := distinct.args.get("on")) else select.selects
        ):
            return True
        if group := select.args.get("group"):
            if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
                return False
            plainly = [value for value in select.selects if not value.find(exp.AggFunc)]
            keys = plainly if group.args.get("all") else group.expressions
            if are_given(keys):
                return True
        elif gathers(select):
            return True
        return self._passes_on(within, values, [*conditions, *_outer_conditions(select)])

    def _passes_on(self, within: Mapping[str, exp.Expr], values: list[exp.Expr], conditions: list[exp.Expr]) -> bool:
        """Whether the values pick one row of some source, and that row one of each other."""
        matches, found = list(_matches(within, conditions)), set[str]()
        for _ in within:
            before = len(found)
            for alias in within.keys() - found:
                own = [value for value in values if {each.table for each in value.find_all(exp.Column)} == {alias}]
                own += [match.value for match in matches if match.alias == alias and match.other in found]
                found |= {alias} if self._is_unique_once(within[alias], own) else set()
            if len(found) == before:
                break
        return len(found) == len(within)

    def _is_unique_once(self, source: exp.Expr, fixed: list[exp.Expr]) -> bool:
        """Remembered, since chains of CTEs would ask again and again, and a recursive one for ever."""
        if (key := hash((id(source), frozenset(map(spelled, fixed))))) not in self._unique:
            self._unique[key] = False
            self._unique[key] = self._is_unique(source, fixed)
        return self._unique[key]

    def _is_single(self, within: Mapping[str, exp.Expr], alias: str, conditions: list[exp.Expr]) -> bool:
        fixed = [each.value for each in _matches(within, conditions) if each.alias == alias and each.other is None]
        return self._is_unique_once(within[alias], fixed)

    def _has_one_row(self, source: exp.Expr | None) -> bool:
        if isinstance(source, exp.Values):
            return len(source.expressions) == 1
        return source is not None and self._is_unique_once(source, [])

    def _reads_tables(self, source: exp.Expr) -> bool:
        waiting, seen = [source], set()
        while waiting:
            for table in waiting.pop().find_all(exp.Table):
                if self.lineage.table(table):
                    return True
                if table.name not in seen and (body := self.lineage.body(table)):
                    seen.add(table.name)
                    waiting.append(body)
        return False

    def _remedy(self) -> str:
        declared = "; ".join(self.kinship.declared()[:MOST_LISTED])
        start = f"Join on {declared}" if declared else "Declare the join under `joins` in fupan.yaml"
        return f"{start}. Or group one side by the columns that both share and join on those, or use a window function."


def _matches(within: Mapping[str, exp.Expr], conditions: list[exp.Expr]) -> Iterator[Match]:
    for condition in conditions:
        if not isinstance(condition, exp.EQ | exp.NullSafeEQ) or condition.find(exp.Any, exp.All, exp.Rand):
            continue
        left, right = ({each.table for each in side.find_all(exp.Column)} for side in condition.unnest_operands())
        if left & right & within.keys():
            continue
        sides = [list(side.iter_expressions()) if is_merged(side) else [side] for side in condition.unnest_operands()]
        for values, others in permutations(sides):
            for value, against in ((value, against) for value in values for against in others):
                own, other = ({c.table for c in side.find_all(exp.Column)} & within.keys() for side in (value, against))
                if len(own) == 1 and len(other) <= 1:
                    yield Match(own.pop(), value, min(other, default=None), against)


def _is_outer(join: exp.Join) -> bool:
    return bool(join.side) or join.is_semi_or_anti_join


def _inner_conditions(select: exp.Select) -> list[exp.Expr]:
    joins = select.args.get("joins") or []
    return conjuncts(select.args.get("where"), *(join.args.get("on") for join in joins if not _is_outer(join)))


def _outer_conditions(select: exp.Select) -> list[exp.Expr]:
    return conjuncts(*(join.args.get("on") for join in select.args.get("joins") or [] if _is_outer(join)))


def _is_limited(query: exp.Query) -> bool:
    return (limit := query.args.get("limit")) is not None and int(limit.expression.name) <= 1
