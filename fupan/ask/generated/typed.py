"""A typed query over the tables' columns and declared joins, and its way through the dictionary's compiler."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Literal

import pydantic
from pydantic import BaseModel
from sqlglot import exp

from fupan.ask.generated.briefing import Briefing, say
from fupan.ask.generated.candidates import Found, Note
from fupan.ask.generated.schema import Field
from fupan.errors import InputError
from fupan.investigation.query import find_incomplete, require_whole
from fupan.periods import Grain, Period
from fupan.semantic import terms
from fupan.semantic.binding import Binding
from fupan.semantic.compiler import Compiled, Selection, compile_metrics
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.expressions import DIALECT, column
from fupan.semantic.joins import nearest, routes
from fupan.semantic.sparse import SparseQuery
from fupan.settings.dictionary import Metric
from fupan.settings.fields import Value
from fupan.warehouse.door import steadied

_ORDERINGS = {"<": exp.LT, "<=": exp.LTE, ">": exp.GT, ">=": exp.GTE}


class Aggregate(BaseModel):
    take: Literal["metric", "count", "distinct", "sum", "avg", "median", "min", "max"]
    of: str


class Filter(BaseModel):
    column: str
    op: Literal["=", "!=", "<", "<=", ">", ">=", "null", "not null"]
    values: list[str | float | bool] = []


class Plan(BaseModel):
    measures: list[Aggregate] = pydantic.Field(min_length=1)
    by: list[str] = []
    where: list[Filter] = []
    period: str | None = None
    grain: Grain | None = None
    order: Literal["largest", "smallest"] | None = None
    limit: int | None = None


class TypedQuery:
    """Raises InputError or Refusal, in words that are fit for the model."""

    def __init__(self, briefing: Briefing, plan: Plan) -> None:
        self.plan, self.schema, self.warehouse = plan, briefing.schema, briefing.warehouse
        self.certified, self.labels = briefing.dictionary, dict[str, Note]()
        named = dict(map(self._define, plan.measures))
        self.own = {name: metric for name, metric in named.items() if metric}
        settings = briefing.settings.model_copy(update={"metrics": self.certified.metrics | self.own})
        self.dictionary = Dictionary(replace(self.warehouse.workspace, settings=settings, lines={}))
        self.measures = [self.dictionary.measure(name) for name in named]
        self.tables = list(dict.fromkeys(table for measure in self.measures for table in measure.tables))

        self.keys = {"time": terms.bucket(plan.grain)} if plan.grain else {}
        for field in dict.fromkeys(self.schema.field(each, self.tables) for each in plan.by):
            name = f"{field.table}_{field.name}" if field.name in (*self.keys, *named) else field.name
            self.keys[name] = partial(self._reach, field)
        self.where: list[terms.Term] = [partial(self._condition, each) for each in plan.where]
        self.period = Period.parse(plan.period) if plan.period else None
        if plan.limit is not None and (plan.limit < 1 or (self.keys and not plan.order)):
            raise InputError(say("problem.unordered"))
        for name in self.tables:
            table = self.schema.tables[name]
            if (self.period or plan.grain) and not table.time:
                raise InputError(say("problem.untimed", table=name))
            if self.warehouse.table(name).partition and not self.period:
                raise InputError(say("problem.unbounded", table=name))
            require_whole(name, table.grain, plan.grain, self.period)

    def outline(self) -> exp.Query:
        """As someone would write it, qualified for the checks to read. A certified metric stands in it by its name."""
        binding = self.warehouse.table(self.tables[0])
        keys = [term(binding) for term in self.keys.values()]
        values = [
            exp.maybe_parse(self.own[name].sql, dialect=DIALECT).as_(name, quoted=True)
            if name in self.own
            else column(name)
            for name in (measure.name for measure in self.measures)
        ]
        where = [term(binding) for term in (*self.where, *([terms.during([self.period.span])] if self.period else []))]
        select = binding.select(*keys, *values).where(*where)
        select = self._ranked(select.group_by(*keys) if keys else select, len(keys), self.plan.limit)
        tree = self.schema.qualified(select)
        # sqlglot takes a metric that is named like its table for the table's whole row.
        for node in list(tree.find_all(exp.TableColumn)):
            node.replace(column(node.name))
        return tree

    def run(self) -> Found:
        compiled, limit = self._compile(), self.plan.limit if self.keys else None
        # One more row shows whether the limit cuts through a tie.
        tree = self._ranked(compiled.tree, len(self.keys), limit and limit + 1)
        result = self.warehouse.run(replace(compiled, tree=tree), self.warehouse.limits.rows)
        rows, first = [self._shaped(row) for row in result.rows], self.measures[0].name
        notes: list[Note] = [("period", {"period": self.period})] if self.period else []
        if limit and len(rows) > limit and rows[limit][first] == rows[limit - 1][first]:
            notes.append(("tie", {}))
        late = find_incomplete(self.warehouse, self.tables, self.period) if self.period else {}
        notes += [("incomplete", {"table": table, "time": f"{time:%Y-%m-%d %H:%M}"}) for table, time in late.items()]
        return Found(
            typed=True,
            columns=result.table.column_names,
            rows=rows[:limit],
            keys=list(self.keys),
            sql=result.sql.replace(f"LIMIT {limit + 1}", f"LIMIT {limit}") if limit else result.sql,
            written=self._ranked(compiled.tree, len(self.keys), limit).sql(DIALECT, pretty=True),
            cut=result.cut,
            units={each.name: each.definition.unit for each in self.measures if each.definition.unit},
            labels=self.labels,
            notes=notes,
        )

    def _compile(self) -> Compiled:
        spans, names = [self.period.span] if self.period else None, [measure.name for measure in self.measures]
        if any(measure.sparse for measure in self.measures):
            sparse = SparseQuery(self.dictionary, self.keys, self.plan.grain, {})
            return sparse.compile(names, spans, self._filtered)
        parts = [part for measure in self.measures for part in measure.parts.values()]
        return compile_metrics(self._filtered(Selection(parts, spans, self.keys)), self.measures, list(self.keys))

    def _filtered(self, selection: Selection) -> Compiled:
        return self.warehouse.compile(replace(selection, where=[*selection.where, *self.where]))

    def _ranked(self, tree: exp.Select, keys: int, limit: int | None) -> exp.Select:
        if self.plan.order and keys:
            first = exp.Ordered(this=exp.convert(keys + 1), desc=self.plan.order == "largest", nulls_first=False)
            then = tree.args["order"].expressions if tree.args.get("order") else []
            tree = tree.order_by(first, *(each.copy() for each in then), append=False)
        return tree.limit(limit) if limit and keys else tree

    def _shaped(self, row: dict[str, Value]) -> dict[str, Value]:
        """As `fupan query` gives it."""
        shaped = dict(row)
        if self.plan.grain and row["time"]:
            start, zone = datetime.fromisoformat(str(row["time"])), self.warehouse.workspace.settings.zone
            shaped["time"] = (start.astimezone(zone) if start.tzinfo else start.replace(tzinfo=zone)).isoformat()
        for measure in self.measures:
            if measure.shape == "sum" and isinstance(value := row[measure.name], float):
                shaped[measure.name] = steadied(value)
        return shaped

    def _define(self, aggregate: Aggregate) -> tuple[str, Metric | None]:
        """A column's name, and its definition unless it is certified."""
        take, of = aggregate.take, aggregate.of.removesuffix(".*")
        if take == "metric":
            return self.certified.find(of), None
        if take == "count" and of.casefold() in map(str.casefold, self.schema.tables):
            table = subject = self.schema.table(of)
            sql = "count(*)"
        else:
            field = self.schema.field(of)
            table, subject, value = field.table, field.name, column(field.name, field.table).sql(DIALECT)
            sql = f"count(distinct {value})" if take == "distinct" else f"{take}({value})"
        name = f"{take}_{subject}"
        while name in self.certified.metrics or name in self.labels:
            name = f"{table}_{name}"
        self.labels[name] = (f"take_{take}", {"name": self.warehouse.workspace.settings.labels.get(subject, subject)})
        return name, Metric(table=table, sql=sql)

    def _reach(self, field: Field, binding: Binding) -> exp.Expr:
        ways = nearest(way for way in routes(self.dictionary.workspace, binding.root) if way.table == field.table)
        if len(ways) == 1:
            return binding.written(column(field.name).sql(DIALECT), ("tables", field.table), ways[0])
        # Tables of facts share a dimension by its name.
        shared = (self.certified.reachable(table).get(field.name, ()) for table in (field.table, binding.table))
        if len(self.tables) > 1 and all(len(each) == 1 for each in shared):
            return binding.dimension(field.name)
        raise InputError(say("problem.unreachable", field=field, table=binding.table))

    def _condition(self, wanted: Filter, binding: Binding) -> exp.Expr:
        subject = self._reach(field := self.schema.field(wanted.column, self.tables), binding)
        if wanted.op.endswith("null"):
            return subject.is_(exp.null()) if wanted.op == "null" else exp.not_(subject.is_(exp.null()))
        values = _literals(wanted.values, self.schema.is_text(field) and wanted.op not in _ORDERINGS)
        if not values or (wanted.op in _ORDERINGS and len(values) > 1):
            raise InputError(say("problem.values", field=field, op=wanted.op))
        if wanted.op in _ORDERINGS:
            return _ORDERINGS[wanted.op](this=subject, expression=values[0])
        listed = subject.isin(*values)
        return listed if wanted.op == "=" else exp.or_(exp.not_(listed), subject.is_(exp.null()))


def _literals(values: Sequence[str | float | bool], text: bool) -> list[exp.Expr]:
    plain = [int(value) if isinstance(value, float) and value.is_integer() else value for value in values]
    return [exp.convert(str(value) if text else value) for value in plain]
